# How the vendor's operators run on an Atlas A2, for `model` and `profile`. docs/operators.md explains each key.
version: 1
library.launch_init: {value: 0 ns, basis: assumed, source: "each operator's fitted start takes its place"}
library.launch_completion: {value: 0.5 us, basis: published, source: "cann-samples, npu_execution"}
# The rest is written by `make library`.
library.operators.activation: {start: 224 cycles, element: 0.0159 cycles, basis: fitted, source: "20 rows of library_910b2.csv"}
library.operators.attention: {start: 1750 cycles, tile: 2770 cycles, basis: fitted, source: "1 row of library_910b2.csv"}
library.operators.attention_causal: {start: 1780 cycles, tile: 9690 cycles, basis: fitted, source: "1 row of library_910b2.csv"}
library.operators.attention_decode: {start: 2620 cycles, tile: 1550 cycles, step: 2940 cycles, basis: fitted, source: "8 rows of library_910b2.csv"}
library.operators.attention_ring: {start: 1770 cycles, element: 0.0686 cycles, basis: fitted, source: "1 row of DeepSeek-V3_910b4_1.csv"}
library.operators.attention_wide: {start: 1780 cycles, tile: 5130 cycles, step: 3.18 cycles, basis: fitted, source: "2 rows of library_910b2.csv"}
library.operators.broadcast: {start: 5200 cycles, row: 95.2 cycles, basis: fitted, source: "8 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.gather: {start: 11600 cycles, row: 67.8 cycles, basis: fitted, source: "4 rows of DeepSeek-V3_910b4_1.csv"}
library.operators.gating: {start: 4760 cycles, row: 2060 cycles, basis: fitted, source: "3 rows of DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.grouped_matmul: {start: 8280 cycles, basis: fitted, source: "9 rows of library_910b2.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.grouped_scaled: {start: 6930 cycles, basis: fitted, source: "4 rows of DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.matmul: {start: 6390 cycles, basis: fitted, source: "30 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.matmul_int8: {start: 13600 cycles, basis: fitted, source: "5 rows of library_910b2.csv"}
library.operators.matmul_scaled: {start: 12700 cycles, row: 46.3 cycles, basis: fitted, source: "20 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.matmul_weight_only: {start: 29800 cycles, basis: fitted, source: "9 rows of library_910b2.csv"}
library.operators.mla: {start: 878 cycles, tile: 230 cycles, step: 546 cycles, basis: fitted, source: "8 rows of library_910b2.csv"}
library.operators.mla_paged: {start: 29700 cycles, tile: 3320 cycles, basis: fitted, source: "7 rows of DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.pointwise: {start: 5240 cycles, basis: fitted, source: "20 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.quantize: {start: 4730 cycles, row: 316 cycles, basis: fitted, source: "14 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.quantize_static: {start: 10300 cycles, row: 107 cycles, basis: fitted, source: "8 rows of DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.rms_norm: {start: 5080 cycles, tile: 475 cycles, tile_limit: 4000, basis: fitted, source: "18 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.rms_norm_quant: {start: 8950 cycles, row: 461 cycles, element: 0.199 cycles, basis: fitted, source: "7 rows of library_910b2.csv"}
library.operators.rope: {start: 5260 cycles, row: 21 cycles, basis: fitted, source: "1 row of DeepSeek-V3_910b4_1.csv"}
library.operators.rope_with_tables: {start: 10700 cycles, basis: fitted, source: "4 rows of library_910b2.csv"}
library.operators.routing: {start: 1580 cycles, row: 102 cycles, basis: fitted, source: "2 rows of DeepSeek-V3_910b4_1.csv"}
library.operators.softmax: {start: 4260 cycles, row: 237 cycles, element: 0.201 cycles, basis: fitted, source: "4 rows of library_910b2.csv"}
library.operators.softmax_across: {start: 4400 cycles, element: 0.684 cycles, basis: fitted, source: "3 rows of library_910b2.csv"}
library.operators.sort: {start: 1680 cycles, element: 0.318 cycles, basis: fitted, source: "1 row of DeepSeek-V3_910b4_1.csv"}
library.operators.stream: {start: 1660 cycles, element: 0.0712 cycles, basis: fitted, source: "30 rows of DeepSeek-V3_910b4_1.csv"}
library.operators.swiglu: {start: 10300 cycles, row: 99.8 cycles, basis: fitted, source: "9 rows of library_910b2.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.swiglu_dequant: {start: 2460 cycles, row: 393 cycles, element: 1.04 cycles, basis: fitted, source: "6 rows of library_910b2.csv"}
library.operators.swiglu_quant: {start: 8860 cycles, row: 209 cycles, element: 0.216 cycles, basis: fitted, source: "3 rows of library_910b2.csv"}
