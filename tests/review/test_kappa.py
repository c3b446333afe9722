import math

import numpy as np
import pytest
from support import assert_close, reference, shared_table

from chart2model.fitting.sampling import Sampling
from chart2model.metrics.kappa import Agreement, fleiss_kappa


def as_in_r(agreement):
    kappa = agreement.kappa()
    return {"kappa": kappa.value, "se": kappa.standard_error(), "z_under_null": agreement.z_under_null()}


def test_cohen_and_fleiss_match_r():
    cohen, fleiss = reference("agreement", "cohen_diagnoses"), reference("agreement", "fleiss_diagnoses")
    table = shared_table(cohen["data"])
    assert_close(as_in_r(Agreement(table["rater1"], table["rater2"])), cohen["values"], **cohen["tolerance"])
    assert_close(fleiss_kappa(table.drop("id").to_numpy()), list(fleiss["values"].values()), **fleiss["tolerance"])


@pytest.mark.parametrize("weighting", ["none", "linear", "quadratic"])
def test_weighted_kappa_matches_r(weighting):
    case = reference("agreement", "cohen_vision")
    table, expected = shared_table(case["data"]), case["values"][weighting.replace("none", "unweighted")]
    assert_close(as_in_r(Agreement(table["right"], table["left"], None, weighting)), expected, **case["tolerance"])


def test_sampling_weights_act_as_repeats_and_their_scale_is_immaterial():
    random = np.random.default_rng(1)
    first, weight = random.integers(3, size=80), random.integers(1, 5, 80)
    second = np.where(random.random(80) < 0.7, first, 0)
    weighted, scaled = (Agreement(first, second, Sampling.of(80, weight * k)).interval() for k in (1, 30))
    assert weighted.estimate == pytest.approx(Agreement(first.repeat(weight), second.repeat(weight)).kappa().value)
    assert weighted.lower == pytest.approx(scaled.lower)


def test_perfect_agreement_keeps_an_interval_and_one_class_has_no_kappa():
    perfect = Agreement([0, 1] * 10, [0, 1] * 10).interval()
    assert (perfect.estimate, perfect.upper) == pytest.approx((1, 1))
    assert 0.6 < perfect.lower < 0.75
    assert math.isnan(Agreement([1, 1], [1, 1]).interval().estimate)


@pytest.mark.parametrize(("size", "prevalence", "error"), [(30, 0.5, 0.03), (30, 0.3, 0.1), (100, 0.15, 0.05)])
def test_the_interval_covers_in_small_samples(size, prevalence, error):
    random, yes = np.random.default_rng(2), prevalence * (1 - error) + (1 - prevalence) * error
    truth, covered = 1 - error * (1 - error) / (yes * (1 - yes)), 0
    for _ in range(1000):
        found = Agreement(*(random.random(size) < prevalence) ^ (random.random((2, size)) < error)).interval()
        covered += found.lower <= truth <= found.upper
    assert covered >= 920
