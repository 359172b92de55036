"""fp16 8192^3 on perfmodel and on both back ends of Huawei's TileSim, in CPU seconds.

They take turns, each in a new process that has timed another shape first.

TileSim (the package msopmodeling) pins old libraries, so this installs it in a virtual environment of its own:
a temporary one, or the folder given as an argument.
"""

import json
import subprocess
import sys
import venv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench_engine import fp16_8192

PACKAGE = "msopmodeling==1.0.9"
ROUNDS = 7

DRIVER = """
import json, pathlib, sys, sysconfig, time
import yaml

home = pathlib.Path(sysconfig.get_path("purelib"), "tilesim")
sys.path.insert(0, str(home))
from api.operator_api import op_latency_predict as instructions, op_latency_predict_engineering as formula

tables = home / "core/config/arc_config/davidV100"
chip = yaml.safe_load((tables / "davidV100.yaml").read_text())
chip["core_config"] |= {"cube_core_num": 32, "vec_core_num": 64}
chip |= {name: str(tables / chip[name]) for name in ("bandwidth", "vec_intrinsics")}
pathlib.Path("chip.yaml").write_text(yaml.safe_dump(chip))

def matmul(size):
    square = [size, size]
    return {
        "op_name": "MatMul", "accelerator": "chip.yaml", "core_num": 32,
        "input_shapes": [square, square], "input_precision": ["FP16", "FP16"],
        "output_shapes": [square], "output_precision": ["FP16"],
    }

by_formula = {"tiling_config": [[["catlass", 256, 256, 64, 256, 32, 3, 0]]]}
by_instructions = {
    "backend_type": "eng", "extra_param": {"tuning_candidates": [{"tm": 256, "tn": 256, "tk1": 256, "tk0": 64}]},
}

module, options = (formula, by_formula) if sys.argv[1] == "formula" else (instructions, by_instructions)
for size in (2048, 8192):
    start = time.process_time()
    module.op_latency_predict(matmul(size) | options)
pathlib.Path("seconds.json").write_text(json.dumps(time.process_time() - start))
"""


def main():
    with TemporaryDirectory() as scratch:
        home = Path(sys.argv[1] if sys.argv[1:] else Path(scratch, "venv")).resolve()
        if not home.exists():
            venv.create(home, with_pip=True)
        python = home / ("Scripts" if sys.platform == "win32" else "bin") / "python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", PACKAGE], check=True)

        def theirs(model):
            subprocess.run([python, "-c", DRIVER, model], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            return json.loads(Path(scratch, "seconds.json").read_text())

        pairs = [(fp16_8192(), theirs("formula")) for _ in range(ROUNDS)]
        ours, formula = map(median, zip(*pairs, strict=True))
        print(f"perfmodel: {ours:.3f} CPU s. TileSim's formula model: {formula:.3f} CPU s")
        print(f"Ours over that: {median(a / b for a, b in pairs):.2f} (target: at most 0.25)", flush=True)
        print(f"Ours over its instruction-level model: {ours / theirs('instructions'):.4f}")


if __name__ == "__main__":
    main()
