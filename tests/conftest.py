import sys
from contextlib import nullcontext

import pytest

from perfmodel.cli import main
from perfmodel.report import painter
from perfmodel.sim.device import FEW_INSTRUCTIONS, Device


@pytest.fixture(scope="session", autouse=True)
def _own_build_cache(tmp_path_factory):
    """The user's cache is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERFMODEL_CACHE", str(tmp_path_factory.mktemp("builds")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _plots_in_this_process():
    """Or every command would import matplotlib again. Those in processes of their own have a real painter."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(painter, "painter", lambda *_: nullcontext(painter.paint_here))
        yield


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs perfmodel in an empty folder, and gives its exit status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["perfmodel", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capfd.readouterr()

    return run


@pytest.fixture(autouse=True, scope="session")
def accelerator_for_every_size():
    """Or which engine a test meets would depend on the tests before it."""
    Device.timed = FEW_INSTRUCTIONS
