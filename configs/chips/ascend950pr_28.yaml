version: 1
architecture: 3510
description: Ascend 950PR, PCIe (957b, the Atlas 350 card)
cube_cores: {value: 28, basis: published, source: "CANN runtime, platform_config"}
clock: {value: 1650 MHz, basis: published, source: "CANN runtime, platform_config"}
hbm:
  capacity: {value: 112 GiB, basis: published, source: "CANN runtime, platform_config"}
  bandwidth: {value: 1.4 TB/s, basis: published, source: "Ascend 950 white paper"}
l2:
  capacity: {value: 112 MiB, basis: published, source: "CANN runtime, platform_config"}
