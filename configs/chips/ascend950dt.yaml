version: 1
architecture: 3510
description: Ascend 950DT with 36 cores
cube_cores: {value: 36, basis: published, source: "CANN runtime, platform_config"}
clock: {value: 1650 MHz, basis: derived, source: "the white paper's 486 TFLOPS; platform_config says 1800 MHz"}
hbm:
  capacity: {value: 144 GiB, basis: published, source: "CANN runtime, platform_config; other variants have 64 or 96 GiB"}
  bandwidth: {value: 4.0 TB/s, basis: published, source: "Ascend 950 white paper"}
l2:
  capacity: {value: 128 MiB, basis: published, source: "CANN runtime, platform_config"}
