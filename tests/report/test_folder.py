from itertools import permutations

import pytest

from perfmodel.base.errors import InputError
from perfmodel.base.outputs import OutputFolder
from perfmodel.report import model, profile, run_files, sweep
from perfmodel.report.folder import ReportFolder

FILES = {
    "run": run_files.FILES,
    "sweep": sweep.FILES,
    "profile": profile.FILES,
    "model": model.FILES + model.SWEEP_FILES,
}

pytestmark = pytest.mark.filterwarnings("ignore::perfmodel.base.notices.Notice")


def write(path, command, **changes):
    folder = ReportFolder(path, command)
    folder.claim(FILES[command])
    if command in ("model", "profile"):
        folder.within("scenarios").write({f"{command}.yaml": f"{command} scenario".encode()}, "*.yaml")
    folder.write({name: f"{command} {name}".encode() for name in FILES[command]} | changes)


def contents(path):
    files = (each for each in path.rglob("*.*") if ".perfmodel" not in each.parts)
    return {each.relative_to(path).as_posix(): each.read_text() for each in files}


def test_no_order_of_commands_loses_a_file(tmp_path):
    folders = []
    for order in permutations(FILES):
        for command in (*order, order[0]):
            write(tmp_path / "-".join(order), command)
        folders.append(contents(tmp_path / "-".join(order)))
    first = folders[0]
    assert all(each == first for each in folders)
    assert {f"{command} {name}" for command, names in FILES.items() for name in names} <= set(first.values())
    assert {"model scenario", "profile scenario"} <= set(first.values())
    assert [first[name] for name in run_files.FILES] == [f"run {name}" for name in run_files.FILES]


def test_a_command_alone_keeps_its_usual_names(tmp_path):
    write(tmp_path, "model")
    assert contents(tmp_path).keys() == {*FILES["model"], "model.html", "scenarios/model.yaml"}


def test_a_model_with_no_sweep_leaves_a_sweeps_table(tmp_path):
    write(tmp_path, "sweep")
    write(tmp_path, "model", **{"results.csv": None})
    assert contents(tmp_path)["results.csv"] == "sweep results.csv"


def test_a_users_page_of_the_commands_name_stays(tmp_path):
    (tmp_path / "sweep.html").write_text("mine")
    with pytest.raises(InputError, match=r"sweep\.html is not as perfmodel wrote it"):
        write(tmp_path, "sweep")
    assert contents(tmp_path) == {"sweep.html": "mine"}


@pytest.mark.parametrize(("command", "kept"), [("sweep", {"earlier_report.html": "old"}), ("run", {})])
def test_an_earlier_releases_page_is_kept_if_it_may_be_another_commands(tmp_path, command, kept):
    OutputFolder(tmp_path).write({"result.json": b"{}", "report.html": b"old"})
    write(tmp_path, command)
    pages = {name: text for name, text in contents(tmp_path).items() if "report" in name}
    assert pages == {"report.html": f"{command} report.html"} | kept
