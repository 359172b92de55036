version: 1
library.hbm_efficiency: {value: 0.86, basis: derived, source: "x"}
library.launch_completion: {value: 0.5 us, basis: published, source: "x"}
library.launch_init: {value: 0 ns, basis: assumed, source: x}
