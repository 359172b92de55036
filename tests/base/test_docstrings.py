import json

KERNEL = '''
import perfmodel.lang as pl

class Base(pl.Params):
    rows: int = 1
    """Of the matrix."""
    tile: int = 1
    """Not inherited."""

class Own(Base):
    tile: int = 2
    depth: int = 2
    """Of the queue."""

@pl.kernel
def own(launch, p: Own):
    pass
'''


def test_a_users_parameters_are_described_by_the_strings_under_them(command, tmp_path):
    (tmp_path / "k.py").write_text(KERNEL)
    params = json.loads(command("kernels", "k.py:own", "--json")[1])["params"]
    assert [each["description"] for each in params] == ["Of the matrix.", "", "Of the queue."]


def test_the_schema_has_them_too(command):
    options = json.loads(command("schema")[1])["allOf"]
    cast = next(each for each in options if each["if"]["properties"]["kernel"]["const"] == "cast")
    assert cast["then"]["properties"]["params"]["properties"]["count"]["description"].startswith("Elements;")
