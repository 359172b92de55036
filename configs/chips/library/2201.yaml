# How the vendor's operators run on an Atlas A2, for `model` and `profile`. docs/operators.md explains each key.
version: 1
library.launch_init: {value: 0 ns, basis: assumed, source: "each operator's fitted start takes its place"}
library.launch_completion: {value: 0.5 us, basis: published, source: "cann-samples, npu_execution"}
# The rest is written by `make library`.
library.operators.activation: {start: 704 cycles, element: 0.021 cycles, basis: fitted, source: "20 rows of library_910b2.csv"}
library.operators.attention: {start: 849 cycles, basis: fitted, source: "1 row of library_910b2.csv"}
library.operators.attention_causal: {start: 855 cycles, tile: 10200 cycles, basis: fitted, source: "1 row of library_910b2.csv"}
library.operators.attention_decode: {start: 894 cycles, tile: 738 cycles, step: 3690 cycles, basis: fitted, source: "8 rows of library_910b2.csv"}
library.operators.attention_ring: {start: 852 cycles, element: 0.0682 cycles, basis: fitted, source: "1 row of DeepSeek-V3_910b4_1.csv"}
library.operators.attention_wide: {start: 982 cycles, element: 0.386 cycles, basis: fitted, source: "2 rows of library_910b2.csv"}
library.operators.broadcast: {start: 5790 cycles, row: 93.9 cycles, basis: fitted, source: "8 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.gather: {start: 11400 cycles, row: 67.9 cycles, basis: fitted, source: "4 rows of DeepSeek-V3_910b4_1.csv"}
library.operators.gating: {start: 4670 cycles, row: 2070 cycles, basis: fitted, source: "3 rows of DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.grouped_matmul: {start: 9150 cycles, tile: 38.6 cycles, step: 15.8 cycles, basis: fitted, source: "9 rows of library_910b2.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.grouped_scaled: {start: 5980 cycles, basis: fitted, source: "4 rows of DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.matmul: {start: 6390 cycles, stages: 2, basis: fitted, source: "30 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.matmul_int8: {start: 11300 cycles, basis: fitted, source: "5 rows of library_910b2.csv"}
library.operators.matmul_scaled: {start: 14200 cycles, row: 64.7 cycles, basis: fitted, source: "20 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.matmul_weight_only: {start: 20400 cycles, basis: fitted, source: "9 rows of library_910b2.csv"}
library.operators.mla: {start: 621 cycles, tile: 1570 cycles, step: 745 cycles, basis: fitted, source: "8 rows of library_910b2.csv"}
library.operators.mla_paged: {start: 23900 cycles, tile: 7360 cycles, basis: fitted, source: "7 rows of DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.pointwise: {start: 5210 cycles, basis: fitted, source: "20 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.quantize: {start: 4640 cycles, row: 320 cycles, basis: fitted, source: "14 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.quantize_static: {start: 10200 cycles, row: 107 cycles, basis: fitted, source: "8 rows of DeepSeek-V3-W8A8_910b4_1.csv"}
library.operators.rms_norm: {start: 4940 cycles, tile: 484 cycles, tile_limit: 4000, basis: fitted, source: "18 rows of library_910b2.csv, DeepSeek-V3-W8A8_910b4_1.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.rms_norm_quant: {start: 5760 cycles, row: 462 cycles, element: 0.204 cycles, basis: fitted, source: "7 rows of library_910b2.csv"}
library.operators.rope: {start: 5210 cycles, row: 20.6 cycles, basis: fitted, source: "1 row of DeepSeek-V3_910b4_1.csv"}
library.operators.rope_with_tables: {start: 7790 cycles, basis: fitted, source: "4 rows of library_910b2.csv"}
library.operators.routing: {start: 1600 cycles, row: 102 cycles, basis: fitted, source: "2 rows of DeepSeek-V3_910b4_1.csv"}
library.operators.softmax: {start: 4870 cycles, row: 236 cycles, element: 0.2 cycles, basis: fitted, source: "4 rows of library_910b2.csv"}
library.operators.softmax_across: {start: 4910 cycles, element: 0.686 cycles, basis: fitted, source: "3 rows of library_910b2.csv"}
library.operators.sort: {start: 1630 cycles, element: 0.319 cycles, basis: fitted, source: "1 row of DeepSeek-V3_910b4_1.csv"}
library.operators.stream: {start: 1630 cycles, element: 0.0723 cycles, basis: fitted, source: "30 rows of DeepSeek-V3_910b4_1.csv"}
library.operators.swiglu: {start: 11100 cycles, row: 98.5 cycles, basis: fitted, source: "9 rows of library_910b2.csv, DeepSeek-V3_910b4_1.csv"}
library.operators.swiglu_dequant: {start: 3610 cycles, row: 399 cycles, element: 0.992 cycles, basis: fitted, source: "6 rows of library_910b2.csv"}
library.operators.swiglu_quant: {start: 9170 cycles, row: 205 cycles, element: 0.222 cycles, basis: fitted, source: "3 rows of library_910b2.csv"}
