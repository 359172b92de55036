"""The Ascend C front end: it builds a program against our headers, runs it, and records what its kernels issue."""
