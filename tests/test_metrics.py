"""Fast code against slow, obvious versions, and what must hold for every metric."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, parts, simulated

from chart2model import UserError, c_statistic, evaluate
from chart2model.fitting.firth import fit_firth
from chart2model.fitting.logistic import Likelihood
from chart2model.fitting.lowess import lowess
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.calibration import calibration_line
from chart2model.metrics.disclosure import hidden_rows
from chart2model.metrics.discrimination import average_precision
from chart2model.metrics.evaluation import core_statistics
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.reclassification import reclassification

COHORTS = st.lists(st.tuples(st.booleans(), st.integers(0, 12), st.integers(1, 5)), min_size=2, max_size=40).filter(
    lambda rows: len({outcome for outcome, _, _ in rows}) == 2
)
TABLE = simulated(300).with_columns(w=pl.int_range(300) % 4 + 1, s=pl.int_range(300) % 4)


def all_parts(result):
    measures = result.performance.thresholds.measures()
    return {
        name: parts(metric)
        for name, metric in (result.metrics | {name: curve[2] for name, curve in measures.items()}).items()
    }


@given(COHORTS)
def test_c_statistic_is_the_weighted_share_of_ordered_pairs(rows):
    outcome, risk, weight = map(np.array, zip(*rows, strict=True))
    ordered = np.sign(risk[outcome, None] - risk[~outcome]) / 2 + 0.5
    expected = np.average(ordered, weights=np.outer(weight[outcome], weight[~outcome]))
    assert c_statistic(outcome, risk, weight=weight).estimate == pytest.approx(expected)
    assert c_statistic(outcome, risk).estimate == pytest.approx(ordered.mean())


@given(COHORTS)
def test_average_precision_is_the_mean_ppv_at_each_case(rows):
    outcome, risk, weight = map(np.array, zip(*rows, strict=True))
    precisions = [np.average(outcome[risk >= each], weights=weight[risk >= each]) for each in risk[outcome]]
    ours = average_precision(Predictions.of(outcome, risk, Sampling.of(len(rows), weight))).value
    assert ours == pytest.approx(np.average(precisions, weights=weight[outcome]))


@pytest.mark.parametrize("centre", [0, -5, -12])
def test_lowess_equals_local_lines_through_repeated_rows(centre):
    random = np.random.default_rng(1)
    x = np.sort(1 / (1 + np.exp(-random.normal(centre, 2, 400))))
    y, copies = random.random(400) < 0.3, random.integers(1, 4, 400)
    smooth = lowess(x, y, copies.astype(float))
    x, y = np.repeat(x, copies), np.repeat(y, copies)
    for at, fitted in zip(smooth.at, smooth.fitted, strict=True):
        distance = np.abs(x - at) / np.sort(np.abs(x - at))[2 * len(x) // 3 - 1]
        kernel = np.where(distance <= 0.999, (1 - distance**3) ** 3, 0)
        sloped = np.sqrt(np.cov(x, aweights=kernel, ddof=0)) > 0.001 * np.ptp(x)
        assert fitted == pytest.approx(
            np.polyfit((x - at) / np.ptp(x), y, int(sloped), w=np.sqrt(kernel))[-1], abs=1e-6
        )


def test_every_standard_error_agrees_with_the_jackknife():
    table = simulated(1200, seed=3)
    outcome, risk = table["y"].to_numpy(), table["risk"].to_numpy()
    patient, weight = np.arange(1200) // 3, 1.0 + np.arange(1200) % 5

    def statistics(keep):
        rows = Predictions.of(outcome[keep], risk[keep], Sampling.of(keep.sum(), weight[keep], patient=patient[keep]))
        return core_statistics(rows, calibration_line(rows))

    left_out = [[each.value for each in statistics(patient != one).values()] for one in range(400)]
    ours = [each.standard_error() for each in statistics(patient >= 0).values()]
    assert_close(ours, np.sqrt(399 * np.var(left_out, axis=0)), 0.03)


def test_the_scale_of_the_weights_and_the_order_of_the_rows_change_nothing():
    design = {"weight": "w", "stratum": "s"}
    changed = TABLE.with_columns(pl.col("w") * 1000).sample(fraction=1, shuffle=True, seed=1)
    assert_close(
        all_parts(evaluate(changed, "y", "risk", **design)),
        all_parts(evaluate(TABLE, "y", "risk", **design)),
        1e-6,
        1e-9,
    )


def test_a_design_with_nothing_in_it_gives_the_classical_intervals():
    trivial = evaluate(TABLE.with_columns(w=7, s=1), "y", "risk", weight="w", stratum="s", id="id")
    assert trivial.to_dict() == evaluate(TABLE, "y", "risk").to_dict()


def test_repeating_each_patient_adds_no_precision():
    once, thrice = evaluate(TABLE, "y", "risk").metrics, evaluate(pl.concat([TABLE] * 3), "y", "risk", id="id").metrics
    for name in ("c_statistic", "average_precision", "brier", "log_loss", "r2_nagelkerke", "observed_to_expected"):
        assert_close(parts(thrice[name]), parts(once[name]), 1e-9)


@pytest.mark.parametrize("slope", [1, 0.6])
def test_the_interval_for_ici_covers_the_truth(slope):
    def sample(size, seed):
        random = np.random.default_rng(seed)
        log_odds = random.normal(-1, 1.2, size)
        table = pl.DataFrame({"y": random.logistic(size=size) < slope * log_odds, "risk": 1 / (1 + np.exp(-log_odds))})
        return evaluate(table, "y", "risk").metrics["ici"]

    truth = 0 if slope == 1 else sample(200_000, 0).estimate
    assert sum(each.lower <= truth <= each.upper for each in (sample(400, seed) for seed in range(1, 41))) >= 35


def test_risks_that_run_the_wrong_way_stay_under_one_half():
    table = TABLE.select("y", pl.col("risk").round(6))
    right = c_statistic(table["y"], table["risk"]).estimate
    wrong = evaluate(table.with_columns(risk=1 - pl.col("risk")), "y", "risk").metrics["c_statistic"].estimate
    assert wrong == pytest.approx(1 - right)
    assert right > 0.7


def test_intervals_on_a_million_rows_neither_overflow_nor_collapse():
    random = np.random.default_rng(0)
    risk = random.beta(2, 3, 1_000_000)
    result = evaluate(pl.DataFrame({"y": random.random(len(risk)) < risk, "risk": risk}), "y", "risk")
    for name, (estimate, lower, upper) in all_parts(result).items():
        assert lower <= estimate < upper, name
    assert result.metrics["c_statistic"].upper - result.metrics["c_statistic"].lower == pytest.approx(0.002, rel=0.1)


def test_risks_of_exactly_0_and_1():
    def with_rows(outcomes):
        return evaluate(
            pl.concat([TABLE.select("y", "risk"), pl.DataFrame({"y": outcomes, "risk": [0.0, 1.0]})]), "y", "risk"
        )

    plain, right, wrong = evaluate(TABLE, "y", "risk"), with_rows([0, 1]), with_rows([1, 0])
    assert right.metrics["deviance"].estimate == pytest.approx(plain.metrics["deviance"].estimate)
    assert wrong.metrics["calibration_slope"].estimate == pytest.approx(plain.metrics["calibration_slope"].estimate)
    assert wrong.to_dict()["metrics"]["log_loss"]["estimate"] is None
    assert "log loss is infinite" in " ".join(wrong.notes)


def test_one_risk_for_everyone():
    metrics = evaluate(TABLE.with_columns(risk=0.3), "y", "risk").metrics
    assert metrics["c_statistic"].estimate == 0.5
    assert np.isnan(metrics["calibration_slope"].estimate)
    assert metrics["ici"].estimate == pytest.approx(abs(TABLE["y"].mean() - 0.3))


def test_rows_that_cannot_be_used_are_counted():
    table = TABLE.with_columns(
        TABLE["y"].scatter([0, 1], None), TABLE["risk"].scatter([1, 2], None), TABLE["w"].scatter(3, 0)
    )
    result = evaluate(table, "y", "risk", weight="w")
    assert (result.n, result.left_out) == (296, {"no outcome": 2, "no risk": 1, "a weight of zero": 1})


@pytest.mark.parametrize(
    ("change", "message"),
    [({"y": 0}, "none of the 300"), ({"risk": pl.col("risk") * 100}, "outside 0 to 1"), ({"w": -1}, "negative weight")],
)
def test_unusable_predictions(change, message):
    with pytest.raises(UserError, match=message):
        evaluate(TABLE.with_columns(**change), "y", "risk", weight="w")


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(any), min_size=2, max_size=6))
def test_hidden_counts_cannot_be_recovered_from_the_totals(rows):
    counts = np.array(rows)
    hidden = hidden_rows(counts)
    assert not np.isin(counts[~hidden], (1, 2, 3, 4)).any()
    assert hidden.sum() != 1
    assert hidden.all() or not np.isin(counts[hidden].sum(axis=0), (1, 2, 3, 4)).any()


def test_a_risk_equal_to_a_cut_is_in_the_higher_category():
    new, old = Predictions.of([1, 1, 0, 0], [0.2, 0.5, 0.1, 0.1]), np.array([0.1, 0.5, 0.2, 0.1])
    found = reclassification(new, old, [0.2]).statistics
    assert (found["nri_cases"].value, found["nri_non_cases"].value) == (0.5, 0.5)


def test_in_firths_regression_a_weight_acts_as_repeats():
    x, outcome = np.array([[1.0] * 6, [-2, -1, 0, 1, 2, 3]]), np.arange(6) > 2
    times = np.array([1, 4, 2, 3, 1, 5])
    weighted, _ = fit_firth(Likelihood(x, outcome, times.astype(float)))
    repeated, _ = fit_firth(Likelihood(x.repeat(times, axis=1), outcome.repeat(times), np.ones(times.sum())))
    assert_close(weighted.coefficients, repeated.coefficients, 1e-6)
    assert_close(weighted.information, repeated.information, 1e-6)
