# The set-up of CATLASS's autotune example, whose times are means over ten back-to-back launches.
# All twelve tilings take about 9 us longer than their work explains, probably for the gaps between the launches.
# The value was chosen with these rows in view, so no figure for left-out rows uses it.
version: 1
base: ascend910b4
launch.init: {value: 11 us, basis: assumed, source: "its measured times are means over back-to-back launches, gaps included"}
