"""Ways to build inputs, shared by the tests."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
PATIENTS = ROOT / "tests/r/patients.csv"
CLAIMED = set()  # the reference cases that tests have read


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}")
    return SHARED / path


def cases_of(file):
    document = json.loads(shared(f"reference/{file}.json").read_text())
    return document.get("cases") or {name: case for name, case in document.items() if name not in ("about", "setup")}


def reference(file, case):
    CLAIMED.add(f"{file}: {case}")
    return cases_of(file)[case]


def shared_table(path, **equal):
    table = pl.read_csv(shared(path), infer_schema_length=None)
    return table.filter(**equal) if equal else table


def assert_close(got, expected, rtol, atol=1e-10, **_):
    """Dictionaries are compared on the keys of `expected`."""
    if isinstance(expected, dict):
        got, expected = [got[key] for key in expected], list(expected.values())
    np.testing.assert_allclose(np.array(got, dtype=float), np.array(expected, dtype=float), rtol=rtol, atol=atol)


def parts(metric):
    return [metric.estimate, metric.lower, metric.upper]


def study(outcome, predictors, data=None, validation=None, **model):
    return {
        "data": {"predictors": predictors, **(data or {})},
        "outcome": {"column": outcome},
        "model": [model],
        "validation": validation or {"bootstrap": 20},
    }


def prepared(table, *arguments, **settings):
    """A study's recipe and rows."""
    cohort = read_cohort(parse_study(study(*arguments, **settings), "study"), table)
    return cohort.recipes[0], cohort.rows


def explained(table, *arguments, **settings):
    recipe, rows = prepared(table, *arguments, **settings)
    return recipe.fit(rows).explain()


def in_r_names(values):
    """Our column names as glm writes them: "sex=female" is "sexfemale", and a 0/1 column has no suffix."""
    return {name.removesuffix("=1").replace("=", "").replace(" × ", ":"): value for name, value in values.items()} | (
        {"(Intercept)": values["Intercept"]} if "Intercept" in values else {}
    )


def coefficients(explanation):
    return in_r_names({each.column: each.value.estimate for each in explanation.coefficients})


def standard_errors(explanation):
    return in_r_names({each.column: each.standard_error for each in explanation.coefficients})


def simulated(size, seed=0, noise=0):
    """Log odds of -1 + x + 0.7 for men, and some columns of pure noise."""
    random = np.random.default_rng(seed)
    x, male = random.normal(size=size).round(3), random.random(size) < 0.5
    risk = 1 / (1 + np.exp(1 - x - 0.7 * male))
    return pl.DataFrame(
        {
            "id": [f"P{number:05}" for number in range(size)],
            "x": x,
            "sex": np.where(male, "male", "female"),
            "risk": risk,
            "y": (random.random(size) < risk).astype(int),
        }
        | {f"noise{number}": random.normal(size=size) for number in range(noise)}
    )
