"""Time. model/ is the chip in SimPy, and accelerator/ gives the same ticks sooner. Both ask costs.py and memory/."""
