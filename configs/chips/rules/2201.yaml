# What the Atlas A2's instructions accept, from the pages of asc-devkit's manual. docs/rules.md is made from this file.
version: 1
rules:
  basis: published
  source: "asc-devkit, the page of each instruction"
  fields:
    block_count: 4095
    block_gap: 65535
    pad_gap: 4294967295
    nd2nz_rows: 16384
    nd2nz_columns: 65535
    nd2nz_pitch: 65535
    mmad_size: 4095
    fixpipe_columns: 4095
    repeat_times: 255
    repeat_stride: 255
  packed_rows: false
  transposing_copies: false

  l0a_packs_rows: false
  mmad_mixes: ""
  mmad_without_bias: int4
  atomic_types: int8 int16 int32 float16 bfloat16 float32
  fixpipe:
    l0c_to_gm: {float32: int8 uint8 float16 bfloat16 float32, int32: int8 uint8 float16 int32}
    l0c_to_l1: {float32: int8 uint8 float16 bfloat16, int32: int8 uint8 float16}

  vector_types:
    add: &arithmetic int16 int32 float16 float32
    sub: *arithmetic
    mul: *arithmetic
    max: *arithmetic
    min: *arithmetic
    adds: *arithmetic
    muls: *arithmetic
    maxs: *arithmetic
    mins: *arithmetic
    div: &floats float16 float32
    exp: *floats
    ln: *floats
    sqrt: *floats
    rsqrt: *floats
    reciprocal: *floats
    abs: *floats
    relu: int32 float16 float32
    and: &logic int16 uint16
    or: *logic
    not: *logic
    xor: {value: *logic, basis: derived, source: "made of And, Or and Not"}
    compare: *floats
    compare_eq: int32 float16 float32
    select: *floats
    duplicate: &moves int16 uint16 int32 uint32 float16 bfloat16 float32
    brcb: *moves
    reduce_sum: *floats
    reduce_max: *floats
    reduce_min: *floats
    gather: *moves
    tanh: *floats
    erf: *floats
  approximate: rsqrt reciprocal
  compare_bytes: 256
  vector_barriers: true
  casts:  # int32 to float16 is scaled, and ignores its mode
    int4: {float16: none}
    int8: {float16: none}
    uint8: {float16: none}
    int16: {float16: &six rint floor ceil round trunc none, float32: none}
    int32: {int16: none, int64: none, float16: &seven rint floor ceil round trunc none odd, float32: *six}
    int64: {int32: none, float32: &five rint floor ceil round trunc}
    float16: {int4: *six, int8: *six, uint8: *six, int16: *five, int32: *five, float32: none}
    bfloat16: {int32: *five, float32: none}
    float32: {int16: *five, int32: *five, int64: *five, float16: *seven, bfloat16: *five, float32: *five}

  events:
    aic: MTE2_MTE1 MTE2_M MTE2_FIX MTE1_MTE2 MTE1_M MTE1_FIX M_MTE2 M_MTE1 M_FIX FIX_MTE2 FIX_MTE1 FIX_M
    aiv: S_MTE2 S_V S_MTE3 MTE2_S MTE2_V MTE2_MTE3 V_S V_MTE2 V_MTE3 MTE3_S MTE3_MTE2 MTE3_V
  mode_4_ids: 0
  scalar_set_modes: []
