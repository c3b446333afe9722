"""Rule algorithms, on a table."""

from itertools import product

import polars as pl
import pytest

from chart2model import predict, run
from chart2model.errors import StudyError

ANSWERS = pl.DataFrame(list(product([0, 1, None], repeat=3)) * 10, ["a", "b", "c"], orient="row")
TABLE = ANSWERS.with_columns(
    y=pl.int_range(pl.len()) % 2,
    level=pl.col("a") * 10 + pl.int_range(pl.len()) % 3,
    sex=pl.col("b").replace_strict({0: "male", 1: "female"}),
)


def fitted(**rule):
    study = {"outcome": {"column": "y"}, "model": [{"method": "rule", **rule}], "validation": {"bootstrap": 5}}
    return run(study, data=TABLE)


def obvious(answers, holds):
    """Determined if every way of filling the gaps agrees."""
    verdicts = {int(holds(*filled)) for filled in product(*([0, 1] if each is None else [each] for each in answers))}
    return verdicts.pop() if len(verdicts) == 1 else None


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ({"any": ["a", "b", "c"], "at_least": 2}, lambda a, b, c: a + b + c >= 2),
        ({"all": ["level >= 10", "sex = Female"], "none": ["c"]}, lambda a, b, c: a and b and not c),
        ({"all": ["a"], "any": ["b", "c < 1"]}, lambda a, b, c: a and (b or not c)),
    ],
)
def test_a_gap_matters_only_if_it_could_turn_the_rule(rule, holds, tmp_path):
    results, expected = fitted(**rule), [obvious(row, holds) for row in ANSWERS.rows()]
    results.save(tmp_path)
    assert predict(tmp_path, TABLE)["class"].to_list() == expected
    found, judged = results.to_dict()["models"]["rule"]["rule"], TABLE.with_columns(verdict=pl.Series(expected))
    assert sum(found["counts"]["undetermined"].values()) == expected.count(None)
    assert found["totals"]["undetermined"] == expected.count(None)
    assert found["metrics"]["sensitivity"]["estimate"] == pytest.approx(judged.filter(y=1)["verdict"].mean())
    assert found["metrics"]["ppv"]["estimate"] == pytest.approx(judged.filter(verdict=1)["y"].mean())


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "needs conditions"),
        ({"all": ["a => 1"]}, "not a condition"),
        ({"all": ["sex = femal"]}, "Did you mean"),
        ({"all": ["sex"]}, "a label with a number"),
    ],
)
def test_mistakes(rule, message):
    with pytest.raises(StudyError, match=message):
        fitted(**rule)
