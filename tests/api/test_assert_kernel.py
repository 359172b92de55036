"""Each way in which a user's test should fail, and what it is then told."""

import pytest

import perfmodel
from perfmodel import InputError, assert_kernel
from tests.api.cells import doubler

UPDATE = "PERFMODEL_UPDATE_BASELINES"


@pytest.fixture
def baseline(tmp_path, monkeypatch):
    monkeypatch.setenv(UPDATE, "1")
    assert_kernel(doubler(), baseline=(path := tmp_path / "baselines" / "double.json"))
    monkeypatch.delenv(UPDATE)
    return path


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (doubler(3), "double is wrong: FAILED"),
        (doubler(reference=False), "double has no reference.*@launch.reference"),
        (doubler(racy=True), r"(?s)faulty.*race.*cells.py:\d+"),
        ({"kernel": doubler(), "variants": {"other": {"kernel": doubler(3)}}}, "^other is wrong"),
    ],
)
def test_a_bad_kernel_fails_and_leaves_the_baseline(scenario, message, baseline, monkeypatch):
    monkeypatch.setenv(UPDATE, "1")
    saved = baseline.read_bytes()
    with pytest.raises(AssertionError, match=message):
        assert_kernel(scenario, baseline=baseline)
    assert baseline.read_bytes() == saved


def test_a_broken_rule_fails_unless_it_is_allowed():
    @perfmodel.lang.kernel
    def unruly(launch):
        doubler().function(launch)
        launch.warn("too many flags", breaks="flags")

    with pytest.raises(AssertionError, match=r"(?s)breaks the chip's rules \(flags\).*too many flags"):
        assert_kernel(unruly)
    assert assert_kernel(unruly, allow_broken_rules=True).runs[0].broken_rules == ["flags"]


def test_a_time_limit():
    time = assert_kernel(doubler()).runs[0].task_us
    assert_kernel(doubler(), max_us=time)
    with pytest.raises(AssertionError, match="over max_us"):
        assert_kernel(doubler(), max_us=0.999 * time)
    with pytest.raises(InputError, match="max_us must be a number"):
        assert_kernel(doubler(), max_us=float("nan"))


def test_a_baseline(baseline):
    saved = baseline.read_bytes()
    assert assert_kernel(doubler(), baseline=baseline).to_json() == perfmodel.load_result(baseline).to_json()
    assert_kernel(doubler(), overrides={"params.tile": 1024}, baseline=baseline)
    with pytest.raises(AssertionError, match=f"double has become slower.*{UPDATE}=1"):
        assert_kernel(doubler(), overrides={"params.tile": 128}, baseline=baseline)
    assert_kernel(doubler(), overrides={"params.tile": 128}, baseline=baseline, tolerance=1)
    chips = {"chip": "ascend950dt"}, {"chip.clock": "5 GHz"}, {"l2_start": "warm"}
    for other in ({"params.count": 1024}, *chips, {"variants.new": {"params.tile": 512}}):
        with pytest.raises(AssertionError, match="has no time for"):
            assert_kernel(doubler(), overrides=other, baseline=baseline)
    assert baseline.read_bytes() == saved


def test_a_missing_baseline_fails_and_another_file_is_kept(tmp_path, monkeypatch):
    monkeypatch.delenv(UPDATE, raising=False)
    with pytest.raises(AssertionError, match=f"there is no baseline.*{UPDATE}=1"):
        assert_kernel(doubler(), baseline=(path := tmp_path / "notes.json"))
    path.write_text("{}")
    monkeypatch.setenv(UPDATE, "1")
    with pytest.raises(InputError, match="no baseline, so it stays"):
        assert_kernel(doubler(), baseline=path)
    assert path.read_text() == "{}"
