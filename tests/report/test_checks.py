"""What the reports say of a check."""

import pytest

from perfmodel.report.terminal import check_summary
from tests.explanation.explaining import STREAM, command, scenario


@pytest.mark.parametrize(
    ("figures", "shown"),
    [
        ({"wrong_elements": 1200, "max_abs_error": 0.5}, "FAILED; 1,200 wrong elements; largest error 0.5"),
        ({"wrong_rows": [3, 4]}, "FAILED"),
        ({"what_went_wrong": "the tail"}, "FAILED"),
        ({"max_abs_error": None}, "FAILED"),
        ({"rmse_ratio": 2.0}, "FAILED"),
        ({"first_fault": 17}, "FAILED; 17"),
    ],
)
def test_a_users_figures_may_be_of_any_kind(figures, shown):
    assert check_summary({"passed": False, **figures}) == shown


def test_a_result_with_no_reference_is_not_called_right(tmp_path):
    assert command("run", scenario(STREAM), tmp_path).exit_code == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "No reference" in page and "Its result is right" not in page
