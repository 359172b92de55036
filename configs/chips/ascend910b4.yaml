version: 1
architecture: 2201
description: Atlas A2, Ascend 910B4
cube_cores: {value: 20, basis: published, source: "CANN runtime, platform_config"}
clock: {value: 1650 MHz, basis: published, source: "msopprof; platform_config says 1500 MHz"}
hbm:
  capacity: {value: 32 GiB, basis: published, source: "CANN runtime, platform_config"}
  bandwidth: {value: 0.8 TB/s, basis: published, source: "msopprof"}
l2:
  capacity: {value: 96 MiB, basis: published, source: "CANN runtime, platform_config"}
  bandwidth: {value: 4 TB/s, basis: published, source: "msopprof"}
