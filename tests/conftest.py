import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_build_cache(tmp_path_factory):
    """The user's cache is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERFMODEL_CACHE", str(tmp_path_factory.mktemp("builds")))
        yield
