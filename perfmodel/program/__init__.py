"""The instruction set, and the program that a kernel records."""
