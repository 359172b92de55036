# What every Ascend 950 shares. docs/timing-model.md explains each key and lists the sources in full.
version: 1
architecture: 3510
vector_cores_per_cube: {value: 2, basis: published, source: "asc-devkit, architecture 3510"}

hbm:
  efficiency: {value: 1.0, basis: assumed, source: "asc-devkit's data_copy sample streams at the nominal rate"}
  latency: {value: 200 ns, basis: assumed, source: "not published; typical of HBM behind a large cache"}
  loaded_latency: {value: 3, basis: assumed, source: "not published; typical of DRAM near saturation"}
  latency_spread: {value: 0.25, basis: assumed, source: "the measured kernels allow 0 to 1; the library's operators suit this best of three"}
  load_window: {value: 2 us, basis: assumed, source: "a few round trips"}
  write_buffer: {value: 2 MiB, basis: assumed, source: "not published; measured stores do not wait for a busy HBM, only for a full one"}
l2:
  piece: {value: 32 KiB, basis: assumed, source: "the model's resolution"}
  aliasing_pitch: {value: 32 KiB, basis: assumed, source: "not published; the largest power of two among the measured pitches"}
  bandwidth: {value: 5.2 TB/s, basis: published, source: "asc-devkit, data_copy best practice"}
  sector: {value: 128 B, basis: published, source: "Ascend 950 white paper"}
  request: {value: 128 B, basis: derived, source: "the row alignment that asc-devkit advises"}
  line: {value: 512 B, basis: published, source: "Ascend 950 white paper"}

memories:
  basis: published
  source: "asc-devkit, architecture 3510"
  l1: 512 KiB
  l0a: 64 KiB
  l0b: 64 KiB
  l0c: 256 KiB
  ub: 256 KiB
  ub_reserved: 8 KiB
  bias_table: 4 KiB
  fixpipe_buffer: 4 KiB
l1_banks: {count: 2, width: 256 B/cycle, basis: published, source: "asc-devkit, L1 memory structure"}
ub_banks:
  basis: published
  source: "asc-devkit, avoiding bank conflicts on 3510"
  groups: 8
  per_group: 2
  row: 32 B
  stride: 256 B
  reads: 2
  writes: 1
  sub_bank: 8 B

paths:
  gm_to_l1:
    rate: {value: 128 B/cycle, basis: assumed, source: "a sector a cycle; msKPP's curve levels at 121"}
    latency: {value: 139 cycles, basis: derived, source: "msKPP's time for 1 KiB"}
    outstanding: {value: 512, basis: assumed, source: "not published; 64 KiB"}
    largest_request: {value: 128 B, basis: derived, source: "asc-devkit advises no alignment beyond a sector"}
    row_time: {value: 0.83 cycles, basis: derived, source: "what brings rows of a line down to msopprof's peak of 106 B/cycle"}
  gm_to_ub:
    rate: {value: 106 B/cycle, basis: derived, source: "msopprof's peak rates"}
    shared_rate: {value: 121 B/cycle, basis: derived, source: "msKPP's curve for one AIV levels at half the AIC's"}
    interval: {value: 20 cycles, basis: assumed, source: "not published; small copies overlap only partly"}
    latency: {value: 217 cycles, basis: derived, source: "msKPP's time for 1 KiB"}
    outstanding: {value: 512, basis: assumed, source: "not published; 64 KiB"}
    largest_request: {value: 128 B, basis: derived, source: "asc-devkit advises no alignment beyond a sector"}
  ub_to_gm:
    rate: {value: 128 B/cycle, basis: assumed, source: "as the reads; msopprof's peak of 86 includes a latency"}
    latency: {value: 200 cycles, basis: derived, source: "the MTE3 times of asc-devkit's polynomial kernels; msKPP has 278"}
  l0c_to_gm:
    rate: {value: 85 B/cycle, basis: derived, source: "msopprof's peak rates"}
    latency: {value: 136 cycles, basis: derived, source: "msKPP's time for 1 KiB"}
  l1_to_l0a: {rate: 256 B/cycle, latency: 30 cycles, basis: published, source: &cube "asc-devkit, cube performance tables"}
  l1_to_l0b: {rate: 256 B/cycle, transposing_rate: 128 B/cycle, latency: 30 cycles, basis: published, source: *cube}
  l1_to_mx: {rate: 32 B/cycle, basis: published, source: *cube}
  l1_to_bias_table: {rate: 32 B/cycle, latency: 20 cycles, basis: published, source: *cube}
  l1_to_fixpipe_buffer: {rate: 32 B/cycle, latency: 26 cycles, basis: published, source: *cube}
  l0c_to_l1: {rate: 128 B/cycle, latency: 26 cycles, basis: published, source: *cube}
  l0c_to_ub: {rate: 128 B/cycle, latency: 26 cycles, basis: published, source: *cube}
  l1_to_ub:
    rate: {value: 128 B/cycle, basis: published, source: *cube}
    latency: {value: 30 cycles, basis: assumed, source: "as L1 to L0"}
  ub_to_l1:
    rate: {value: 128 B/cycle, basis: published, source: *cube}
    latency: {value: 30 cycles, basis: assumed, source: "as L1 to L0"}
  ub_to_ub:
    rate: {value: 256 B/cycle, basis: published, source: "asc-devkit, vector performance tables"}
    latency: {value: 29 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}

cube:
  rates:
    basis: published
    source: *cube
    float32: 256 MAC/cycle
    hf32: 2048 MAC/cycle
    float16: 4096 MAC/cycle
    bfloat16: 4096 MAC/cycle
    int8: 8192 MAC/cycle
    float8_e4m3fn: 8192 MAC/cycle
    float8_e5m2: 8192 MAC/cycle
    hifloat8: 8192 MAC/cycle
    mxfp8: 8192 MAC/cycle
    mxfp8_e5m2: 8192 MAC/cycle
    mxfp4: 16384 MAC/cycle
    mxfp4_e1m2: 16384 MAC/cycle
  overhead: {value: 0.26 cycles, basis: derived, source: "msKPP's repeated Mmads"}
  latency: {value: 67 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}

vector:
  style: {value: register, basis: published, source: &vector "asc-devkit, architecture 3510"}
  register_size: {value: 256 B, basis: published, source: *vector}
  ports: {value: 2, basis: published, source: *vector}
  ub_accesses: {value: 2, basis: published, source: *vector}
  launch: {value: 35 cycles, basis: assumed, source: "VfSimulator: 23 to start and 12 to drain"}
  window: {value: 110, basis: assumed, source: "VfSimulator: a shared queue of 58, and 26 a port"}
  ops:
    basis: derived
    source: "intervals and ports: asc-devkit's register tables; latencies: VfSimulator, or the nearest operation's"
    load: {interval: 1 cycles, ports: 2, latency: 6 cycles}
    store: {interval: 1 cycles, ports: 1, latency: 5 cycles}
    add: {interval: 1 cycles, ports: 2, latency: 3 cycles}
    adds: {interval: 1 cycles, ports: 2, latency: 3 cycles}
    mul: {interval: 1 cycles, ports: 2, latency: 4 cycles}
    muls: {interval: 1 cycles, ports: 2, latency: 4 cycles}
    mul_add: {interval: 1 cycles, ports: 2, latency: 4 cycles}
    abs: {interval: 1 cycles, ports: 2, latency: 2 cycles}
    logic: {interval: 1 cycles, ports: 2, latency: 2 cycles}
    compare: {interval: 1 cycles, ports: 2, latency: 4 cycles}
    integer: {interval: 2 cycles, ports: 2, latency: 3 cycles}
    exp: {interval: 4 cycles, ports: 2, latency: 13 cycles}
    exp_16: {interval: 8 cycles, ports: 2, latency: 18 cycles}
    div: {interval: 4 cycles, ports: 2, latency: 14 cycles}
    div_16: {interval: 8 cycles, ports: 2, latency: 19 cycles}
    reduce_max: {interval: 1 cycles, ports: 1, latency: 13 cycles}
    reduce_sum: {interval: 1 cycles, ports: 1, latency: 21 cycles}
    cast: {interval: 1 cycles, ports: 2, latency: 3 cycles}
    cast_slow: {interval: 2 cycles, ports: 2, latency: 4 cycles}
    broadcast: {interval: 1 cycles, ports: 2, latency: 2 cycles}
    interleave: {interval: 1 cycles, ports: 1, latency: 2 cycles}
    gather: {interval: 4 cycles, ports: 1, latency: 6 cycles}
    ub_gather: {interval: 2 cycles, ports: 1, latency: 6 cycles}
    ub_gather_16: {interval: 2 cycles, ports: 1, latency: 6 cycles}
    transpose: {interval: 1 cycles, ports: 1}

scalar:
  instruction: {value: 10 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}
  flag: {value: 1 cycles, basis: assumed, source: "a simple scalar operation"}
  access: {value: 10 cycles, basis: assumed, source: "not published; about the latency of a vector load from UB"}
  cache_line: {value: 64 B, basis: published, source: "asc-devkit, cache coherence"}
  operation: {value: 1 cycles, basis: published, source: "asc-devkit, vector performance tables"}
  matmul_operations: {value: 100, basis: assumed, source: "not published"}
  tiling_reads: {value: 10, basis: assumed, source: "not published"}
  queue_depth: {value: 16, basis: assumed, source: "2201 has 32 entries, of which flags take about half"}

sync:
  flag_latency: {value: 11 cycles, basis: assumed, source: "Huawei's ascriptor simulator"}
  cross_core_latency: {value: 100 cycles, basis: assumed, source: "not published; below an L2 round trip"}
  all_cores_latency: {value: 500 cycles, basis: assumed, source: "not published; a few L2 round trips"}
  cross_core_modes: {value: [0, 1, 2, 4], basis: published, source: &sync "asc-devkit, synchronisation"}
  cross_core_wait: {value: pipe, basis: published, source: *sync}
  mutexes: {value: 28, basis: published, source: *sync}
  event_ids: {value: 8, basis: published, source: *sync}

launch:
  dispatch: {value: 0.2 us, basis: published, source: &launch "cann-samples, npu_execution"}
  per_core: {value: 0 ns, basis: assumed, source: "asc-devkit says that it exists, and gives no figure"}
  init: {value: 1 us, basis: published, source: *launch}
  init_busy: {value: 1 us, basis: published, source: *launch}
  completion: {value: 1 us, basis: derived, source: "measured tasks outlast their cores by 1 to 1.4 us; cann-samples gives 0.5"}

link:
  basis: assumed
  source: "no link of the 950 has been measured; these are msmodeling's for an Atlas A2 server"
  bandwidth: 196 GB/s
  devices: 8
  network_bandwidth: 25 GB/s
  efficiency: 0.7
  latency: {value: 10 us, basis: assumed, source: "not published; a launch and a few round trips"}
