"""fp16 8192^3 on perfmodel and on both back ends of Huawei's TileSim, in CPU seconds.

TileSim (the package msopmodeling) pins old libraries, so this installs it in a virtual environment of its own:
a temporary one, or the folder given as an argument.
"""

import json
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_engine import fp16_8192
from timing import cpu_seconds

PACKAGE = "msopmodeling==1.0.9"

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

square = [8192, 8192]
matmul = {
    "op_name": "MatMul", "accelerator": "chip.yaml", "core_num": 32,
    "input_shapes": [square, square], "input_precision": ["FP16", "FP16"],
    "output_shapes": [square], "output_precision": ["FP16"],
}
by_formula = {"tiling_config": [[["catlass", 256, 256, 64, 256, 32, 3, 0]]]}
by_instructions = {
    "backend_type": "eng", "extra_param": {"tuning_candidates": [{"tm": 256, "tn": 256, "tk1": 256, "tk0": 64}]},
}

def seconds(module, options):
    start = time.process_time()
    module.op_latency_predict(matmul | options)
    return time.process_time() - start

times = {
    "formula model": min(seconds(formula, by_formula) for _ in range(3)),
    "instruction-level model": seconds(instructions, by_instructions),
}
pathlib.Path("times.json").write_text(json.dumps(times))
"""


def main():
    with TemporaryDirectory() as scratch:
        home = Path(sys.argv[1] if sys.argv[1:] else Path(scratch, "venv")).resolve()
        if not home.exists():
            venv.create(home, with_pip=True)
        python = home / ("Scripts" if sys.platform == "win32" else "bin") / "python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", PACKAGE], check=True)
        ours = cpu_seconds(fp16_8192, 3)
        subprocess.run([python, "-c", DRIVER], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        theirs = json.loads(Path(scratch, "times.json").read_text())
    print(f"perfmodel: {ours:.2f} CPU s (target: at most 1.5 times the formula model's)")
    for name, seconds in theirs.items():
        print(f"TileSim's {name}: {seconds:.2f} CPU s; perfmodel takes {ours / seconds:.3g} times that")


if __name__ == "__main__":
    main()
