import pytest

from perfmodel import InputError
from perfmodel.chip import chip_names, load_chip
from perfmodel.study.catalogue import chip_values

# Cores, MHz, HBM TB/s and L2 MiB, from the vendor's platform files, white paper and profiler.
PUBLISHED = {
    "ascend950pr": (32, 1650, 1.6, 128),
    "ascend950pr_28": (28, 1650, 1.4, 112),
    "ascend950dt": (36, 1650, 4.0, 128),
    "ascend910b1": (24, 1850, 1.8, 192),
    "ascend910b2": (24, 1800, 1.75, 192),
    "ascend910b3": (20, 1800, 1.75, 192),
    "ascend910b4": (20, 1650, 0.8, 96),
    "ascend910b4_1": (20, 1650, 1.6, 168),  # twice the published bandwidth, which a measured kernel exceeds
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_built_ins_have_the_published_figures(name):
    chip = load_chip(name)
    assert (chip.cube_cores, chip.clock / 1e6, chip.hbm.bandwidth / 1e12, chip.l2.capacity >> 20) == PUBLISHED[name]


@pytest.mark.parametrize("name", chip_names())
def test_every_shipped_value_has_a_basis_and_a_source(name):
    values = chip_values(load_chip(name))
    assert len(values) > 80
    assert [value["path"] for value in values if value["basis"] == "user" or not value["source"]] == []


@pytest.mark.parametrize("architecture", [3510, 2201])
def test_at_most_thirty_values_are_fitted(architecture):
    chips = [chip for chip in map(load_chip, chip_names()) if chip.architecture == architecture]
    fitted = {(v["path"], v["value"]) for chip in chips for v in chip_values(chip) if v["basis"] == "fitted"}
    assert 10 < sum(not path.startswith("library.") for path, _ in fitted) <= 30  # no run depends on the library's


def test_the_fit_can_be_left_out():
    assert "fitted" not in {each.basis for each in load_chip("ascend950pr", fitted=False).provenance.values()}


@pytest.mark.parametrize("name", chip_names())
def test_resolved_settings_load_as_the_same_chip(name):
    chip = load_chip({"base": name, "hbm": {"bandwidth": "1234.5678 GB/s"}, "l2": {"capacity": "1000001 B"}})
    assert load_chip(chip.settings()).settings() == chip.settings()


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Ascend950PR", "ascend950pr"),
        ("910B4", "ascend910b4"),
        ("Ascend 910B4-1", "ascend910b4_1"),
        ("950dt", "ascend950dt"),
    ],
)
def test_names_as_people_type_them(typed, name):
    assert load_chip(typed).name == name


@pytest.mark.parametrize("typed", ["1.2 TB/s", "1.2TB/s", "1200 GB/s", "1_200 gb/s", "1.2e12 B/s"])
def test_quantities_as_people_type_them(typed):
    chip = load_chip({"HBM": {"Bandwidth": typed}})
    assert chip.hbm.bandwidth == 1.2e12
    assert chip.provenance["hbm.bandwidth"].basis == "user"


@pytest.mark.parametrize(
    ("chip", "words"),
    [
        ({"hbm": {"bandwidth": 1600}}, "chip.hbm.bandwidth: 1600 has no unit"),
        ({"hbm": {"bandwidth": "0 TB/s"}}, "chip.hbm.bandwidth"),
        ({"hbm": {"bandwidth": "1,6 TB/s"}}, "expected a number and a unit"),
        ({"hbm": {"bandwidth": "1.6 GHz"}}, "has the unit 'GHz'"),
        ({"hbm": {"bandwith": "1 TB/s"}}, "Did you mean 'bandwidth'"),
        ({"hbm": "1 TB/s"}, "chip.hbm: expected keys and values"),
        ({"l2": {"capacity": "64 MB"}}, "write 64 MiB"),
        ({"cube_cores": 0}, "chip.cube_cores"),
        ({"cube_cores": True}, "whole number"),
        ({"cube": {"rates": {"flaot16": "1 MAC/cycle"}}}, "Did you mean 'float16'"),
        ({"vector": {"ops": {"ad": {"interval": "1 cycles"}}}}, "Did you mean 'add'"),
        ({"version": 2}, "format version 1"),
        ("ascend950", "Did you mean"),
        ("missing.yaml", "no chip file"),
    ],
)
def test_refusals_name_the_cause(chip, words):
    with pytest.raises(InputError) as refusal:
        load_chip(chip)
    assert words in str(refusal.value)


def test_files_extend_files_and_keep_their_provenance(tmp_path):
    (tmp_path / "board.yaml").write_text("base: 910b3\nclock: {value: 1.5 GHz, basis: published, source: a label}\n")
    (tmp_path / "mine.yaml").write_text("base: board.yaml\ncube_cores: 7\n")
    chip = load_chip("mine.yaml", tmp_path)
    assert (chip.name, chip.base, chip.cube_cores, chip.clock) == ("mine", "ascend910b3", 7, 1.5e9)
    assert chip.provenance["clock"].source == "a label"


def test_a_fault_in_a_file_names_its_line(tmp_path):
    (tmp_path / "mine.yaml").write_text("cube_cores: 8\nl2:\n  capacity: 64\n")
    with pytest.raises(InputError, match=r"mine\.yaml:3: l2\.capacity: 64 has no unit"):
        load_chip("mine.yaml", tmp_path)


def test_inheritance_is_bounded(tmp_path):
    (tmp_path / "loop.yaml").write_text("base: loop.yaml\n")
    with pytest.raises(InputError, match="extends itself"):
        load_chip("loop.yaml", tmp_path)
    for number in range(20):
        (tmp_path / f"{number}.yaml").write_text(f"base: {number + 1}.yaml\n")
    with pytest.raises(InputError, match="more than 16 deep"):
        load_chip("0.yaml", tmp_path)


def test_the_librarys_scalar_work_may_be_given_in_cycles():
    scalar = load_chip(
        {"scalar": {"library_step": "120 cycles", "runtime_tiling": "50 cycles", "access": "5 cycles"}}
    ).scalar
    assert (scalar.matmul_operations, scalar.tiling_reads, scalar.library_step, scalar.runtime_tiling) == (
        120,
        10,
        120,
        50,
    )
    with pytest.raises(InputError, match=r"chip\.scalar\.library_step: .* has no unit"):
        load_chip({"scalar.library_step": 120})


def test_a_miss_time_takes_the_place_of_the_mechanisms_that_replaced_it():
    earlier = load_chip({"base": "910b1", "paths.gm_to_l1": {"miss_time": "1.47 cycles", "basis": "fitted"}}).paths
    assert (earlier.gm_to_l1.miss_time, earlier.gm_to_l1.outstanding, earlier.gm_to_l1.row_time) == (1.47, None, 0)
    assert earlier.gm_to_ub.outstanding
    assert load_chip({"paths.gm_to_l1.miss_time": "1 cycles"}).paths.gm_to_l1.outstanding
    both = load_chip({"paths.gm_to_l1": {"miss_time": "1 cycles", "outstanding": 64, "basis": "fitted"}})
    assert both.paths.gm_to_l1.outstanding == 64
    assert load_chip(load_chip().settings()).settings() == load_chip().settings()
