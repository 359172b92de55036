# How the vendor's operators run on an Ascend 950, for `model` and `profile`. docs/operators.md explains each key.
version: 1
library.hbm_efficiency: {value: 0.86, basis: derived, source: "CANN Bench: decode attention reads 503 MB in 379 us"}
library.launch_init: {value: 0 ns, basis: assumed, source: "each operator's fitted start takes its place"}
library.launch_completion: {value: 0.5 us, basis: published, source: "cann-samples, npu_execution"}
# The rest is written by `make library`.
library.operators.activation: {start: 413 cycles, element: 0.092 cycles, basis: fitted, source: "20 rows of library_950pr.csv"}
library.operators.attention: {start: 7620 cycles, tile: 65.5 cycles, basis: fitted, source: "5 rows of library_950pr.csv"}
library.operators.attention_causal: {start: 11000 cycles, tile: 3150 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.attention_decode: {start: 8110 cycles, tile: 70.6 cycles, basis: fitted, source: "8 rows of library_950pr.csv"}
library.operators.attention_wide: {start: 7160 cycles, tile: 8130 cycles, step: 32.8 cycles, basis: fitted, source: "3 rows of library_950pr.csv"}
library.operators.broadcast: {start: 1410 cycles, row: 5.67 cycles, basis: fitted, source: "6 rows of library_950pr.csv"}
library.operators.grouped_matmul: {start: 5370 cycles, tile: 153 cycles, basis: fitted, source: "10 rows of library_950pr.csv"}
library.operators.grouped_swiglu: {start: 17400 cycles, element: 0.3 cycles, basis: fitted, source: "9 rows of library_950pr.csv"}
library.operators.matmul: {start: 6360 cycles, tile: 171 cycles, stages: 2, basis: fitted, source: "40 rows of matmul_950pr.csv"}
library.operators.matmul_int8: {start: 2960 cycles, tile: 32.4 cycles, basis: fitted, source: "9 rows of library_950pr.csv"}
library.operators.matmul_weight_only: {start: 7890 cycles, basis: fitted, source: "10 rows of library_950pr.csv"}
library.operators.mla: {start: 78000 cycles, tile: 4320 cycles, step: 30.2 cycles, basis: fitted, source: "8 rows of library_950pr.csv"}
library.operators.pointwise: {start: 0 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.quantize: {start: 2400 cycles, row: 11.7 cycles, element: 0.0964 cycles, basis: fitted, source: "10 rows of library_950pr.csv"}
library.operators.quantize_half_to_fp4: {start: 1810 cycles, element: 0.379 cycles, basis: fitted, source: "3 rows of library_950pr.csv"}
library.operators.quantize_mx: {start: 6370 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.rms_norm: {start: 636 cycles, row: 48.2 cycles, element: 0.0807 cycles, basis: fitted, source: "9 rows of library_950pr.csv"}
library.operators.rms_norm_half_to_fp4: {start: 4630 cycles, element: 0.244 cycles, basis: fitted, source: "2 rows of library_950pr.csv"}
library.operators.rms_norm_quant: {start: 3310 cycles, element: 0.0466 cycles, basis: fitted, source: "8 rows of library_950pr.csv"}
library.operators.rope_with_tables: {start: 19500 cycles, element: 0.211 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.softmax: {start: 3050 cycles, row: 40.1 cycles, element: 0.0427 cycles, basis: fitted, source: "5 rows of library_950pr.csv"}
library.operators.softmax_across: {start: 3100 cycles, row: 16 cycles, element: 0.0258 cycles, basis: fitted, source: "5 rows of library_950pr.csv"}
library.operators.swiglu: {start: 1790 cycles, row: 12.5 cycles, basis: fitted, source: "6 rows of library_950pr.csv"}
library.operators.swiglu_dequant: {start: 4680 cycles, row: 19.4 cycles, element: 0.154 cycles, basis: fitted, source: "7 rows of library_950pr.csv"}
library.operators.swiglu_quant: {start: 6790 cycles, row: 8.85 cycles, element: 0.324 cycles, basis: fitted, source: "3 rows of library_950pr.csv"}
