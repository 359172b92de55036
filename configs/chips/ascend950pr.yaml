version: 1
architecture: 3510
description: Ascend 950PR, server (9589)
cube_cores: {value: 32, basis: published, source: "CANN runtime, platform_config"}
clock: {value: 1650 MHz, basis: published, source: "CANN runtime, platform_config"}
hbm:
  capacity: {value: 128 GiB, basis: published, source: "CANN runtime, platform_config"}
  bandwidth: {value: 1.6 TB/s, basis: published, source: "Ascend 950 white paper"}
l2:
  capacity: {value: 128 MiB, basis: published, source: "CANN runtime, platform_config"}
