"""The engine's speed without data, in bare SimPy timeouts of the same run, and how it grows with the work."""

import json
import resource
import subprocess
import sys
import time
from statistics import median

import simpy
from timing import cpu_seconds, wall_seconds

import perfmodel

WAN = {"m": 75600, "n": 13824, "k": 5120}
GROWING = {
    "The Wan layer": ("svd_quant", WAN, "m"),
    "fp16 8192^3, deeper": ("matmul", {"m": 8192, "n": 8192, "k": 8192}, "k"),
    "A cast of 2^28 elements": ("cast", {"count": 2**28, "tile": 8192}, "count"),
}


def square(size):
    return {"kernel": "matmul", "params": {"m": size, "n": size, "k": size, "l1_tile": [256, 256, 256], "l0_k": 64}}


def million_timeouts():
    def process(env):
        for _ in range(1_000_000):
            yield env.timeout(1)

    env = simpy.Environment()
    env.process(process(env))
    env.run()


def alone(*scenarios):
    """Runs them in a new process. Gives the CPU seconds of the last, and the MiB at the peak."""
    done = subprocess.run([sys.executable, __file__, json.dumps(scenarios)], capture_output=True, check=True)
    return json.loads(done.stdout)


def fp16_8192():
    """Its CPU seconds, in a process that has loaded the accelerator for another shape."""
    return alone(square(2048), square(8192))[0]


def main():
    if sys.argv[1:]:
        for scenario in json.loads(sys.argv[1]):
            start = time.process_time()
            perfmodel.run(scenario, data="none")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(json.dumps([time.process_time() - start, peak]))
        return
    ours, bare = median(fp16_8192() for _ in range(7)), cpu_seconds(million_timeouts)
    print(f"fp16 8192^3: {ours:.3f} CPU s, or {ours / bare * 1e6:,.0f} timeouts of {bare:.2f} us (target: 150,000)")
    seconds = wall_seconds(lambda: alone({"kernel": "svd_quant", "params": WAN}), 5)
    print(f"The Wan layer, start-up included: {seconds:.2f} s (target: under 2 s)")
    for name, (kernel, params, size) in GROWING.items():
        (once, memory), (more, more_memory) = (
            alone(square(2048), {"kernel": kernel, "params": params | {size: params[size] * times}})
            for times in (1, 10)
        )
        print(
            f"{name}: {once:.2f} CPU s and {memory:.0f} MiB. With ten times the {size}: "
            f"{more / once:.1f} times the time, and {more_memory / memory:.1f} times the memory"
        )


if __name__ == "__main__":
    main()
