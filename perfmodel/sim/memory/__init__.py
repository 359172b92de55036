"""L2 and HBM, which all cores share.

Each mechanism is a plain function over records and flat arrays. The SimPy model calls it as it stands, and the
accelerator compiles it, so these functions keep to what Numba can compile.
"""
