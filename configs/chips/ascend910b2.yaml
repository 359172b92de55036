version: 1
architecture: 2201
description: Atlas A2, Ascend 910B2
cube_cores: {value: 24, basis: published, source: "CANN runtime, platform_config"}
clock: {value: 1800 MHz, basis: published, source: "CANN runtime, platform_config"}
hbm:
  bandwidth: {value: 1.75 TB/s, basis: published, source: "msopprof"}
  efficiency: {value: 0.6, basis: assumed, source: "80% of the 1.3 TB/s that msopprof gives for boards with the slower memory"}
l2:
  capacity: {value: 192 MiB, basis: published, source: "CANN runtime, platform_config"}
