import pytest

from perfmodel import InputError
from perfmodel.base.table_file import MAX_ROWS, read_table


def times(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return [line.number("time(us)") for line in read_table(tmp_path / "t.csv", ["time(us)"], ["time(us)"])]


@pytest.mark.parametrize(
    "text",
    [
        "id,time\uff08us\uff09\na,\uff11\uff0e\uff15\nb,2",
        "id,time(us)\n#N/A,1.5\n# a note, with, commas\nb,2\n",
        'Title\n\nid;time(us)\n"a\nb";1,5\n;\nb;2\n\n',
        "id;time(us);cold, first run\na;1,5\nb;2\n",
        "id,time(us),|error|,x\na,1.5\nb,2\n",
        '"id"\t"a, b, c"\t"time(us)"\na\t\t1.5\nb\t\t2\n',
    ],
)
def test_every_row_is_read(tmp_path, text):
    assert times(tmp_path, text) == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('time(us),notes\n1,"open\n2,swallowed\n', "t.csv:2: a quote is never closed"),
        ("id,time(us)\n#1,1.5\nb,2\n", "t.csv:2: #1 could be a name or a comment"),
        ("id;time(us)\na;1,234\n", "t.csv:2: .*a fraction or thousands"),
        ("time(us)\n" + "1\n" * (MAX_ROWS + 1), "more than the limit of 20,000 rows"),
    ],
    ids=["quote", "hash", "separator", "rows"],
)
def test_no_row_is_lost_or_misread_in_silence(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        times(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "read", "skipped"),
    [
        ("id,time(us)\n#baseline,1.5\nb,2\n", [1.5, 2], [None]),
        ("id,m,n,k,time(us)\n#baseline,1,2,3,\nb,1,2,3,2\n", [2], ["#baseline"]),  # it has no time
        ("id,time(us)\n# slow,1.5\nb,2\n", [2], ["# slow"]),
        ("kernel,time(us)\n#copy,1.5\ncopy,2\n", [2], ["#copy"]),
        ("id,time(us)\n#id,time(us)\n#no space, 2 commas, no time\nb,2\n", [2], []),
    ],
)
def test_a_hash_before_a_row_gets_a_remark_and_a_comment_none(tmp_path, text, read, skipped):
    (tmp_path / "t.csv").write_text(text)
    remarks = []
    lines = read_table(tmp_path / "t.csv", ["time(us)"], ["time(us)"], remarks.append)
    assert ([line.number("time(us)") for line in lines], [remark.skipped for remark in remarks]) == (read, skipped)
