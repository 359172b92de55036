# What every Atlas A2 (Ascend 910B) shares. docs/timing-model.md explains each key and lists the sources in full.
version: 1
architecture: 2201
vector_cores_per_cube: {value: 2, basis: published, source: "asc-devkit, architecture 2201"}

hbm:
  efficiency: {value: 0.8, basis: assumed, source: "msmodeling"}
  latency: {value: 200 ns, basis: assumed, source: "not published; typical of HBM behind a large cache"}
  loaded_latency: {value: 3, basis: assumed, source: "not published; typical of DRAM near saturation"}
  latency_spread: {value: 0, basis: assumed, source: "the measured rows are predicted no better with it"}
  load_window: {value: 2 us, basis: assumed, source: "a few round trips"}
  write_buffer: {value: 2 MiB, basis: assumed, source: "not published; measured stores do not wait for a busy HBM, only for a full one"}
l2:
  piece: {value: 32 KiB, basis: assumed, source: "the model's resolution"}
  aliasing_pitch: {value: 32 KiB, basis: assumed, source: "not published; the largest power of two among the measured pitches"}
  bandwidth: {value: 5.2 TB/s, basis: published, source: "asc-devkit, data_copy best practice"}
  sector: {value: 128 B, basis: derived, source: "the profiler counts one miss for each 128 B"}
  line: {value: 512 B, basis: published, source: "asc-devkit, cache coherence"}
  request: {value: 128 B, basis: published, source: "asc-devkit, constraints of 2201"}

memories:
  basis: published
  source: "asc-devkit, architecture 2201"
  l1: 512 KiB
  l0a: 64 KiB
  l0b: 64 KiB
  l0c: 128 KiB
  ub: 192 KiB
  ub_reserved: 8448 B
  bias_table: 1 KiB
  fixpipe_buffer: 2 KiB
l1_banks: {count: 2, width: 256 B/cycle, basis: published, source: "asc-devkit, L1 memory structure"}
ub_banks:
  basis: published
  source: "asc-devkit, avoiding bank conflicts on 2201"
  groups: 16
  per_group: 3
  row: 32 B
  stride: {value: 64 KiB, basis: derived, source: "the addresses in asc-devkit's examples: bits 17:16 are the bank"}
  reads: 1
  writes: 1
  write_lag: {value: 1, basis: published, source: "asc-devkit, bank conflict best practice"}

paths:
  gm_to_l1:
    rate: {value: 153 B/cycle, basis: derived, source: "msopprof's peak rates"}
    latency: {value: 224 cycles, basis: derived, source: "a line through msKPP's large copies"}
    outstanding: {value: 128, basis: assumed, source: "not published; 64 KiB in whole lines"}
    same_address_cost: {value: 1.15, basis: published, source: "asc-devkit, constraints of 2201: a typical loss of 10 to 20%"}
    converting_request: {value: 256 B, basis: derived, source: "asc-devkit: ND to NZ loses bandwidth unless rows are multiples of 256 B"}
    row_time: {value: 1 cycles, basis: assumed, source: "not published; the least that a row can cost"}
  gm_to_ub:
    rate: {value: 128 B/cycle, basis: derived, source: "msopprof's peak rates"}
    interval: {value: 20 cycles, basis: assumed, source: "not published; small copies overlap only partly"}
    latency: {value: 201 cycles, basis: derived, source: "a line through msKPP's large copies"}
    outstanding: {value: 128, basis: assumed, source: "not published; 64 KiB in whole lines"}
    same_address_cost: {value: 1.15, basis: published, source: "asc-devkit, constraints of 2201: a typical loss of 10 to 20%"}
    shared_rate: {value: 153 B/cycle, basis: assumed, source: "an AIC's peak, as the 950's two AIVs share one AIC's"}
  ub_to_gm:
    rate: {value: 108 B/cycle, basis: derived, source: "msopprof's peak rates"}
    latency: {value: 155 cycles, basis: derived, source: "msKPP's time for 1 KiB"}
  l0c_to_gm:
    rate: {value: 122 B/cycle, basis: derived, source: "msopprof's peak rates"}
    latency: {value: 85 cycles, basis: derived, source: "msKPP's time for 1 KiB"}
  l1_to_l0a: {rate: 256 B/cycle, latency: 28 cycles, basis: published, source: &cube "asc-devkit, cube performance tables"}
  l1_to_l0b: {rate: 128 B/cycle, latency: 28 cycles, basis: published, source: *cube}
  l1_to_bias_table: {rate: 32 B/cycle, latency: 20 cycles, basis: published, source: *cube}
  l1_to_fixpipe_buffer: {rate: 32 B/cycle, latency: 20 cycles, basis: published, source: *cube}
  l0c_to_l1: {rate: 128 B/cycle, latency: 20 cycles, basis: published, source: *cube}
  ub_to_ub: {rate: 256 B/cycle, basis: derived, source: "msKPP"}

cube:
  rates:
    basis: published
    source: *cube
    float32: 1024 MAC/cycle
    hf32: 2048 MAC/cycle
    float16: 4096 MAC/cycle
    bfloat16: 4096 MAC/cycle
    int8: 8192 MAC/cycle
    int4: 16384 MAC/cycle
  overhead: {value: 2 cycles, basis: derived, source: "msKPP's repeated Mmads"}
  latency: {value: 21 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}

vector:
  style: {value: memory, basis: published, source: &vector "asc-devkit, architecture 2201"}
  register_size: {value: 256 B, basis: published, source: *vector}
  ports: {value: 1, basis: published, source: *vector}
  ub_accesses: {value: 3, basis: derived, source: "one repeat reads two operands and writes one"}
  launch: {value: 30 cycles, basis: assumed, source: "TileSim's head of 12 and dependent gap of 18"}
  window: {value: 0, basis: published, source: *vector}
  ops:
    basis: derived
    source: "cycles a repeat: asc-devkit's vector performance tables, times the sources, as msKPP has them"
    load: {interval: 1 cycles}
    store: {interval: 1 cycles}
    add: {interval: 2 cycles, sources: 2}
    adds: {interval: 1 cycles}
    mul: {interval: 2 cycles, sources: 2}
    muls: {interval: 1 cycles}
    mul_add: {interval: 6 cycles, sources: 3}
    abs: {interval: 1 cycles}
    logic: {interval: 2 cycles, sources: 2}
    compare: {interval: 2 cycles, sources: 2}
    integer: {interval: 2 cycles, sources: 2}
    exp: {interval: 2 cycles}
    exp_16: {interval: 4 cycles}
    div: {interval: 4 cycles, sources: 2}
    div_16: {interval: 8 cycles, sources: 2}
    reduce_max: {interval: 7 cycles}
    reduce_sum: {interval: 7 cycles}
    cast: {interval: 1 cycles}
    cast_slow: {interval: 1 cycles}
    broadcast: {interval: 1 cycles}
    interleave: {interval: 1 cycles}
    gather: {interval: 13 cycles}
    ub_gather: {interval: 13 cycles}
    ub_gather_16: {interval: 26 cycles}
    transpose: {interval: 1 cycles}

scalar:
  instruction: {value: 10 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}
  flag: {value: 1 cycles, basis: assumed, source: "a simple scalar operation"}
  access: {value: 10 cycles, basis: assumed, source: "not published; about the latency of a vector load from UB"}
  cache_line: {value: 64 B, basis: published, source: "asc-devkit, cache coherence"}
  operation: {value: 1 cycles, basis: published, source: "asc-devkit, vector performance tables"}
  matmul_operations: {value: 100, basis: assumed, source: "not published"}
  tiling_reads: {value: 10, basis: assumed, source: "not published"}
  queue_depth: {value: 16, basis: derived, source: "asc-devkit gives 32 entries, of which flags take about half"}

sync:
  flag_latency: {value: 11 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}
  cross_core_latency: {value: 100 cycles, basis: assumed, source: "not published; below an L2 round trip"}
  all_cores_latency: {value: 500 cycles, basis: assumed, source: "not published; a few L2 round trips"}
  cross_core_modes: {value: [0, 1, 2], basis: published, source: &sync "asc-devkit, synchronisation"}
  cross_core_wait: {value: scalar, basis: published, source: *sync}
  mutexes: {value: 0, basis: published, source: *sync}
  event_ids: {value: 8, basis: published, source: *sync}

launch:
  dispatch: {value: 0.2 us, basis: published, source: &launch "cann-samples, npu_execution"}
  per_core: {value: 83 ns, basis: derived, source: "HPC101 lab notes: an empty kernel on 2 and on 40 AIVs"}
  init: {value: 1 us, basis: published, source: *launch}
  init_busy: {value: 1 us, basis: published, source: *launch}
  completion: {value: 1 us, basis: derived, source: "measured tasks outlast their cores by 1 to 1.4 us; cann-samples gives 0.5"}

link:
  basis: assumed
  source: "msmodeling, for an Atlas A2 server"
  bandwidth: 196 GB/s
  devices: 8
  network_bandwidth: 25 GB/s
  efficiency: 0.7
  latency: {value: 10 us, basis: assumed, source: "not published; a launch and a few round trips"}
