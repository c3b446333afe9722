"""Results in a notebook."""

import pytest
from support import simulated, study

from chart2model import compare, correct, evaluate, report_html, run, update

TABLE = simulated(400)


def fitted():
    return run(study("y", ["x", "sex"], {"id": "id"}, {"folds": 2}), data=TABLE)


@pytest.mark.parametrize(
    ("make", "metric"),
    [
        (fitted, "c_statistic"),
        (lambda: evaluate(TABLE, "y", "risk", id="id"), "brier"),
        (lambda: evaluate(TABLE, "y", "risk", site="sex").topics[0], "calibration_slope"),
        (lambda: update(fitted().model, TABLE, "slope"), "ici"),
        (lambda: compare(TABLE.with_columns(guess=TABLE["x"] > 0), "y", "guess", id="id"), "kappa"),
        (lambda: correct([(125, 1000)], sensitivity=[(80, 100)], specificity=[(190, 200)]), "prevalence"),
    ],
)
def test_a_result_shows_its_report_and_no_patient(make, metric):
    result = make()
    shown = result._repr_mimebundle_(include=None, exclude=None)
    assert "&lt;table" in shown["text/html"]
    assert "<table" in report_html(result)
    assert "P00" not in "".join(shown.values())
    row = result.to_frame().filter(metric=metric).row(0, named=True)
    assert row["lower"] < row["estimate"] < row["upper"]
