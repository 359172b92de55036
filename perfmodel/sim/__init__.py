"""The timing model: SimPy cores and pipes around a shared L2 and HBM."""
