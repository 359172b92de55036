version: 1
architecture: 2201
description: Atlas A2, Ascend 910B1
cube_cores: {value: 24, basis: published, source: "CANN runtime, platform_config"}
clock: {value: 1850 MHz, basis: published, source: "CANN runtime, platform_config"}
hbm:
  capacity: {value: 64 GiB, basis: published, source: "CANN runtime, platform_config"}
  bandwidth: {value: 1.8 TB/s, basis: published, source: "msopprof"}
l2:
  capacity: {value: 192 MiB, basis: published, source: "CANN runtime, platform_config"}
