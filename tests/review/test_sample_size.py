import math
from contextlib import suppress

import pytest
from scipy.stats import binomtest
from support import assert_close, reference

from chart2model import sample_size
from chart2model.errors import UserError
from chart2model.planning.precision import charts_for_width, validation_sample_size
from chart2model.planning.sample_size import binary_sample_size, continuous_sample_size, survival_sample_size

FUNCTIONS = {"b": binary_sample_size, "s": survival_sample_size, "c": continuous_sample_size}
OUR_NAMES = {"csrsquared": "r2", "rsquared": "r2", "nagrsquared": "nagelkerke", "cstatistic": "c_statistic"}
OUR_NAMES |= {"timepoint": "horizon", "meanfup": "follow_up", "intercept": "mean", "c": "c_statistic"}
DEVELOPMENT = ["binary_r2", "binary_rare", "binary_nagelkerke", "binary_c_statistic", "survival", "survival_common"]


def arguments(case):
    return {OUR_NAMES.get(name, name): value for name, value in case["inputs"].items() if name != "type"}


@pytest.mark.parametrize("name", [*DEVELOPMENT, "continuous", "continuous_high_r2"])
def test_development_matches_pmsampsize(name):
    case = reference("sample-size", name)
    size = FUNCTIONS[case["inputs"]["type"]](**arguments(case))
    assert_close([*size.criteria.values(), size.n], list(case["values"]["by_criterion"].values()), **case["tolerance"])


@pytest.mark.parametrize("name", ["rare", "common"])
def test_validation_matches_the_formulas_and_pmvalsampsize(name):
    case = reference("sample-size", f"validation_{name}")
    ours = list(validation_sample_size(**arguments(case)).criteria.values())
    for expected in (case, reference("other-packages", f"validation_size_{name}")):
        assert_close(ours, list(expected["values"].values()), **expected["tolerance"])


def test_charts_give_the_width_that_was_asked_for():
    size = charts_for_width(0.1, ppv=0.8, sensitivity=0.8, prevalence=0.25)
    low, high = binomtest(196, 245).proportion_ci(method="wilson")
    assert 0.0995 < high - low <= 0.1
    assert size.criteria == {"sensitivity": 245 * 4, "ppv": 245 * 4}


@pytest.mark.parametrize(
    ("given", "message"),
    [({"prevalence": 17}, "as a share"), ({"r2": 0.7}, "nagelkerke"), ({"r2": 0.1, "c_statistic": 0.8}, "once")],
)
def test_impossible_inputs_are_refused(given, message):
    with pytest.raises(UserError, match=message):
        binary_sample_size(**{"parameters": 10, "prevalence": 0.1} | given)


USUAL = {
    "binary": {"parameters": 10, "prevalence": 0.2, "c_statistic": 0.8, "shrinkage": 0.9},
    "survival": {"parameters": 10, "rate": 0.06, "follow_up": 2, "horizon": 2, "r2": 0.05},
    "continuous": {"parameters": 10, "mean": 2, "sd": 1, "r2": 0.2},
    "validation": {"prevalence": 0.2, "c_statistic": 0.8, "lp_mean": -1, "lp_sd": 1, "slope_width": 0.2},
    "charts": {"width": 0.1, "ppv": 0.8, "sensitivity": 0.8, "prevalence": 0.2},
}


@pytest.mark.parametrize("kind", USUAL)
def test_any_number_gives_a_size_or_a_message(kind):
    for name in USUAL[kind]:
        extremes = (0, 1, -1, 10**400) if name == "parameters" else (0, 1, 1e-300, 1 - 1e-12, 1e300, math.nan, math.inf)
        for value in extremes:
            with suppress(UserError):
                assert 0 < sample_size(kind, **USUAL[kind] | {name: value})["n"] < 1e10
