"""The engine's speed without data, in bare SimPy timeouts of the same process, and how it grows with the work."""

import json
import resource
import subprocess
import sys
import time

import simpy
from timing import cpu_seconds

import perfmodel

FP16_8192 = {"kernel": "matmul", "params": {"m": 8192, "n": 8192, "k": 8192, "l1_tile": [256, 256, 256], "l0_k": 64}}
WAN = {"m": 75600, "n": 13824, "k": 5120}


def million_timeouts():
    def process(env):
        for _ in range(1_000_000):
            yield env.timeout(1)

    env = simpy.Environment()
    env.process(process(env))
    env.run()


def fp16_8192():
    perfmodel.run(FP16_8192, data="none")


def wan(times):
    """In a process of its own, so that the peak memory is this run's. Start-up is included."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, __file__, str(times)], capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)


def main():
    if sys.argv[1:]:
        perfmodel.run({"kernel": "svd_quant", "params": WAN | {"m": WAN["m"] * int(sys.argv[1])}}, data="none")
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
        return
    ours, bare = cpu_seconds(fp16_8192, 3), cpu_seconds(million_timeouts, 3)
    print(f"fp16 8192^3: {ours:.2f} CPU s, or {ours / bare:.2f} million timeouts (target: about 1)")
    seconds, memory = wan(1)
    print(f"Wan layer: {seconds:.1f} s and {memory:.0f} MiB (targets: 10 s, 500 MiB)")
    more_seconds, more_memory = wan(10)
    print(
        f"Ten times its rows: {more_seconds / seconds:.1f} times the time, {more_memory / memory:.2f} times the memory"
    )


if __name__ == "__main__":
    main()
