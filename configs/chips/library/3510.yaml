# How the vendor's operators run on an Ascend 950, for `model` and `profile`. docs/operators.md explains each key.
version: 1
library.hbm_efficiency: {value: 0.86, basis: derived, source: "CANN Bench: decode attention reads 503 MB in 379 us"}
library.hbm_latency_spread: {value: 0, basis: assumed, source: "CANN Bench's streams do not show the wait that two buffers would leave"}
library.launch_init: {value: 0 ns, basis: assumed, source: "each operator's fitted start takes its place"}
library.launch_completion: {value: 0.5 us, basis: published, source: "cann-samples, npu_execution"}
# The rest is written by `make library`.
library.operators.activation: {start: 203 cycles, element: 0.0952 cycles, basis: fitted, source: "20 rows of library_950pr.csv"}
library.operators.attention: {start: 7820 cycles, tile: 145 cycles, basis: fitted, source: "5 rows of library_950pr.csv"}
library.operators.attention_causal: {start: 10800 cycles, tile: 3120 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.attention_decode: {start: 9820 cycles, tile: 273 cycles, step: 7.74 cycles, basis: fitted, source: "8 rows of library_950pr.csv"}
library.operators.attention_wide: {start: 18100 cycles, element: 0.259 cycles, basis: fitted, source: "3 rows of library_950pr.csv"}
library.operators.broadcast: {start: 1330 cycles, row: 4.75 cycles, basis: fitted, source: "6 rows of library_950pr.csv"}
library.operators.grouped_matmul: {start: 5340 cycles, tile: 40.8 cycles, basis: fitted, source: "10 rows of library_950pr.csv"}
library.operators.grouped_swiglu: {start: 18300 cycles, element: 0.0639 cycles, basis: fitted, source: "9 rows of library_950pr.csv"}
library.operators.matmul: {start: 5180 cycles, basis: fitted, source: "40 rows of matmul_950pr.csv"}
library.operators.matmul_int8: {start: 3380 cycles, basis: fitted, source: "9 rows of library_950pr.csv"}
library.operators.matmul_weight_only: {start: 5570 cycles, basis: fitted, source: "10 rows of library_950pr.csv"}
library.operators.mla: {start: 61000 cycles, tile: 5270 cycles, step: 22.7 cycles, basis: fitted, source: "8 rows of library_950pr.csv"}
library.operators.pointwise: {start: 0 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.quantize: {start: 2190 cycles, row: 10.5 cycles, element: 0.101 cycles, basis: fitted, source: "10 rows of library_950pr.csv"}
library.operators.quantize_half_to_fp4: {start: 1680 cycles, element: 0.377 cycles, basis: fitted, source: "3 rows of library_950pr.csv"}
library.operators.quantize_mx: {start: 5970 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.rms_norm: {start: 547 cycles, row: 49 cycles, element: 0.082 cycles, basis: fitted, source: "9 rows of library_950pr.csv"}
library.operators.rms_norm_half_to_fp4: {start: 4390 cycles, element: 0.25 cycles, basis: fitted, source: "2 rows of library_950pr.csv"}
library.operators.rms_norm_quant: {start: 3130 cycles, element: 0.0502 cycles, basis: fitted, source: "8 rows of library_950pr.csv"}
library.operators.rope_with_tables: {start: 7420 cycles, element: 0.312 cycles, basis: fitted, source: "4 rows of library_950pr.csv"}
library.operators.softmax: {start: 2850 cycles, row: 40.3 cycles, element: 0.0463 cycles, basis: fitted, source: "5 rows of library_950pr.csv"}
library.operators.softmax_across: {start: 2920 cycles, row: 19.6 cycles, element: 0.0136 cycles, basis: fitted, source: "5 rows of library_950pr.csv"}
library.operators.swiglu: {start: 1550 cycles, row: 21 cycles, basis: fitted, source: "6 rows of library_950pr.csv"}
library.operators.swiglu_dequant: {start: 3220 cycles, row: 18.8 cycles, element: 0.338 cycles, basis: fitted, source: "7 rows of library_950pr.csv"}
library.operators.swiglu_quant: {start: 4890 cycles, row: 10 cycles, element: 0.347 cycles, basis: fitted, source: "3 rows of library_950pr.csv"}
