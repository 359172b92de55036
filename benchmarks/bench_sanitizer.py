"""The time of a large cast with data and the sanitizer, and how the sanitizer's own time grows."""

from typing import Any

from timing import cpu_seconds

import perfmodel
from perfmodel.check import sanitize
from perfmodel.study.scenario import Scenario, ScenarioSource

COUNT = 4096 * 7168


def cast(**params: Any) -> ScenarioSource:
    return {"kernel": "cast", "params": params}


def sanitizer(source: ScenarioSource) -> tuple[float, int]:
    """Its CPU seconds, and the instructions that it checks."""
    scenario = Scenario.load(source)
    program = scenario.case(scenario.name, {}).record().program
    assert program
    instructions = sum(count * len(template.instructions) for template, count in program.uses.items())
    return cpu_seconds(lambda: sanitize(program)), instructions


def main() -> None:
    def checked_run() -> None:
        check = perfmodel.run(cast(count=COUNT)).runs[0].check
        assert check and check["passed"]

    print(f"4096 x 7168 cast with data and the sanitizer: {cpu_seconds(checked_run, 1):.2f} CPU s (target: under 5)")
    for label, tile in (("its own tile", {}), ("a tile of 2,048", {"tile": 2048})):
        (small, few), (large, many) = (sanitizer(cast(count=size * COUNT, **tile)) for size in (1, 10))
        print(
            f"the sanitizer on that cast, with {label}: {small:.3f} s for {few:,} instructions, and {large:.3f} s for "
            f"{many:,} at ten times the size: {large / small:.1f} times as long (target: about 10 or less)"
        )
    seconds, instructions = sanitizer("svd_quant")
    print(f"the sanitizer on svd_quant: {seconds:.2f} s for {instructions:,} instructions")


if __name__ == "__main__":
    main()
