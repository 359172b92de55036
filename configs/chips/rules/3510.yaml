# What the Ascend 950's instructions accept, from the pages of asc-devkit's manual. docs/rules.md is made from this file.
version: 1
rules:
  basis: published
  source: "asc-devkit, the page of each instruction"
  fields:
    block_count: 4095
    block_gap: 65535
    pad_gap: 1099511627775
    nd2nz_rows: 16384
    nd2nz_columns: {value: 2097151, basis: derived, source: &wide "as DN to NZ; CATLASS splits no such copy on the 950"}
    nd2nz_pitch: {value: 1099511627775, basis: derived, source: *wide}
    mmad_size: 4095
    fixpipe_columns: 4095
    repeat_times: 255
    repeat_stride: 255
  packed_rows: true
  transposing_copies: true

  l0a_packs_rows: true
  mmad_mixes: float8_e4m3fn float8_e5m2 mxfp8 mxfp8_e5m2 mxfp4 mxfp4_e1m2
  mmad_without_bias: ""
  atomic_types: int8 int16 int32 float16 bfloat16 float32
  fixpipe:
    l0c_to_gm: &pairs
      float32: int8 uint8 hifloat8 float8_e4m3fn float16 bfloat16 float32
      int32: int8 uint8 float16 bfloat16 int32
    l0c_to_l1: *pairs
    l0c_to_ub: *pairs

  vector_types:
    add: &all int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32
    sub: *all
    mul: int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32
    max: *all
    min: *all
    adds: &with_scalar int8 uint8 int16 int32 int64 uint64 float16 bfloat16 float32
    subs: &wide_with_scalar int16 int32 int64 uint64 float16 bfloat16 float32
    muls: *wide_with_scalar
    divs: int64 uint64 float16 float32
    maxs: *with_scalar
    mins: *with_scalar
    div: int16 uint16 int32 uint32 int64 uint64 float16 float32
    exp: &floats float16 float32
    ln: *floats
    sqrt: *floats
    rsqrt: *floats
    reciprocal: int64 uint64 float16 float32
    abs: int8 int16 int32 int64 float16 float32
    relu: int32 int64 float16 float32
    and: &integers int8 uint8 int16 uint16 int32 uint32 int64 uint64
    or: *integers
    not: int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32
    xor: {value: *integers, basis: derived, source: "made of And, Or and Not"}
    compare: *all
    compare_eq: *all
    select: *all
    duplicate: >-
      int8 uint8 int16 uint16 int32 uint32 int64 uint64 float4_e2m1fn float4_e1m2fn hifloat8 float8_e4m3fn float8_e5m2
      float8_e8m0fnu mxfp8 mxfp8_e5m2 mxfp4 mxfp4_e1m2 float16 bfloat16 float32
    brcb: *all
    reduce_sum: int32 uint32 int64 uint64 float16 float32
    reduce_max: &extremes int16 uint16 int32 uint32 int64 uint64 float16 float32
    reduce_min: *extremes
    gather: *all
    scatter: *all
    tanh: *floats
    erf: *floats
  approximate: {value: "", basis: derived, source: "the pages of Rsqrt and Reciprocal give the 950's as within 1 ulp"}
  compare_bytes: 256
  vector_barriers: false
  casts:  # int32 to float16 is scaled, and ignores its mode
    int4: {int16: none, float16: none, bfloat16: none}
    int8: {float16: none, int16: none, int32: none}
    uint8: {uint16: none, uint32: none, float16: none}
    int16:
      int4: none
      uint8: none
      int32: none
      uint32: none
      float16: &six rint floor ceil round trunc none
      float32: none
    uint16: {uint8: none, uint32: none}
    int32:
      uint8: none
      int16: none
      uint16: none
      int64: none
      float16: &seven rint floor ceil round trunc none odd
      float32: *six
    uint32: {uint8: none, int16: none, uint16: none}
    int64: {int32: none, float32: &five rint floor ceil round trunc, float64: *five}
    float4_e2m1fn: {bfloat16: none}
    float4_e1m2fn: {bfloat16: none}
    hifloat8: {float16: none, float32: none}
    float8_e4m3fn: {float32: none}
    float8_e5m2: {float32: none}
    float16:
      int4: *six
      int8: *six
      uint8: *six
      int16: *five
      int32: *five
      hifloat8: round hybrid
      bfloat16: *five
      float32: none
    bfloat16: {int32: *five, float4_e2m1fn: *five, float4_e1m2fn: *five, float16: *five, float32: none}
    float32:
      int16: *five
      int32: *five
      int64: *five
      hifloat8: round hybrid
      float8_e4m3fn: rint
      float8_e5m2: rint
      float16: *seven
      bfloat16: *five
      float32: *five
    float64: {int32: trunc, int64: trunc, bfloat16: *five, float32: *five}

  events:
    basis: assumed
    source: "every pair of different pipes; the manual has a table for 2201 only"
    aic: >-
      S_MTE2 S_MTE1 S_M S_FIX MTE2_S MTE2_MTE1 MTE2_M MTE2_FIX MTE1_S MTE1_MTE2 MTE1_M MTE1_FIX M_S M_MTE2 M_MTE1 M_FIX
      FIX_S FIX_MTE2 FIX_MTE1 FIX_M
    aiv: S_MTE2 S_V S_MTE3 MTE2_S MTE2_V MTE2_MTE3 V_S V_MTE2 V_MTE3 MTE3_S MTE3_MTE2 MTE3_V
  mode_4_ids: {value: 11, basis: published, source: "asc-devkit, CrossCoreSetFlag; the page of the wait also says 16"}
  scalar_set_modes: [4]
