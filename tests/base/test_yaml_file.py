import json

import pytest

from perfmodel import InputError
from perfmodel.base.resources import shipped
from perfmodel.base.yaml_file import MAX_BYTES, parse_yaml, read_shipped_yaml, read_yaml


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: 4_096", {"a": 4096}),
        ("a: 1e3", {"a": 1000}),
        ("a: [yes, no, on, off, ~, 1:30]", {"a": ["yes", "no", "on", "off", None, "1:30"]}),
        ("a: 2026-01-02", {"a": "2026-01-02"}),
        ("1.10: a\n007: b\nnull: c\ntrue: d", {"1.10": "a", "007": "b", "null": "c", "true": "d"}),
        ("a: &x {m: 1, n: 2}\nb: {<<: *x, n: 3}", {"a": {"m": 1, "n": 2}, "b": {"m": 1, "n": 3}}),
        ("a:\u00a01\nb:\n\u00a0\u00a0c: 2", {"a": 1, "b": {"c": 2}}),
        (json.dumps({"a": {"\U0001f680": 1}}, indent="\t"), {"a": {"\U0001f680": 1}}),
        ('a: "x\\ud800"', {"a": "x\ufffd"}),
    ],
)
def test_values(text, value):
    assert parse_yaml(text, "f").value == value


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 010", "f:2: 010 could be octal"),
        ("a: [1,024, 4,096]", "f:1: 024 could be octal, or thousands"),
        ("a: 1\nb: 2\na: 3", "f:3: duplicate key 'a'"),
        ("x: &x {m: 1}\ny:\n  <<: *x\n  n: 1\n  n: 2", "f:5: duplicate key 'n'"),
        ("a: 1\n---\na: 2", "f:2: .*a second document"),
        ("a:\n\tb: 1", "f:2: .*indent with spaces"),
        ("a: 1\nb: \x00", r"f:2: .*character '\\x00'"),
        ("a: [1, 2\nb: 3\n", "f:2: .*from line 1"),
        ("a: !!python/object/apply:os.getcwd []", "f:1: the tag !!python/object/apply:os.getcwd is not read"),
        ("a: !!binary aGk=", "f:1: the tag !!binary"),
        ("[a]: 1", "f:1: a key must be a name"),
        ("a: 0x" + "f" * 5000, "f:1: a number has more than 100 digits"),
        ("[" * 5000, "f:1: nested more than 32 deep"),
        ("[" + "1," * 12_001 + "]", "f has 12,001 lines and commas"),
        ("a: &a [*a]", "f:1: with its aliases"),
        (BOMB, r"f:\d+: with its aliases, this is past 100,000 values"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "f")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "f").write_bytes("a: \u00e9\r\nb: 2\r\n".encode(encoding))
    assert read_yaml(tmp_path / "f").value == {"a": "\u00e9", "b": 2}


@pytest.mark.parametrize(
    ("raw", "message"),
    [(b"a: 1\nb: \xe9", "f:2: .*UTF-8"), (b"#" * (MAX_BYTES + 1), "limit")],
    ids=["code page", "size"],
)
def test_unreadable_files(tmp_path, raw, message):
    (tmp_path / "f").write_bytes(raw)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "f")


def test_the_quick_reader_reads_the_shipped_chips_as_the_guarded_one_does():
    for path in shipped("configs").glob("chips/**/*.yaml"):
        assert repr(read_shipped_yaml(path)) == repr(read_yaml(path).value), path
