"""Fitting and internal validation."""

import numpy as np
import polars as pl
import pytest
from support import assert_close, coefficients, explained, prepared, simulated, standard_errors, study

from chart2model import UserError, c_statistic, predict, run
from chart2model.errors import FitError
from chart2model.fitting.resamples import assign_folds, bootstrap_copies, hold_out
from chart2model.fitting.sampling import Sampling
from chart2model.models.regression.recipes import LogisticRecipe
from chart2model.validation.internal import ValidationPlan, fit_and_validate
from chart2model.validation.workers import Workers

TABLE = simulated(400, noise=3)
NAMES = ["x", "sex", "noise0", "noise1", "noise2"]


def test_a_resample_is_fitted_as_its_repeated_rows_would_be():
    table = TABLE.with_columns(TABLE["noise0"].scatter(range(0, 400, 7), None))
    settings = {"splines": {"x": 4}, "interactions": ["sex:noise0"]}
    recipe, rows = prepared(table, "y", NAMES, {"levels": {"sex": ["male"]}}, **settings)
    copies = bootstrap_copies(rows.sampling, 1, 0)
    counted = recipe.fit(rows.resampled(copies))
    repeated = explained(
        table[np.repeat(np.arange(400), copies.astype(int))], "y", NAMES, {"levels": {"sex": ["male"]}}, **settings
    )
    assert counted.model.parameters.knots == repeated.model.parameters.knots != recipe.fit(rows).model.parameters.knots
    assert counted.model.fill == repeated.model.fill
    assert_close(counted.risk(rows), repeated.model.risk(rows.columns, 400), 1e-8)
    assert_close(recipe.fit(rows.resampled(copies), recipe.fit(rows)).risk(rows), counted.risk(rows), 1e-3)


@pytest.mark.parametrize("select", ["backward", "both", "fast-backward"])
def test_the_scale_of_the_weights_changes_no_selection_and_no_interval(select):
    weights = pl.int_range(400) % 5 + 1
    small, large = (
        explained(TABLE.with_columns(w=weights * k), "y", NAMES, {"weight": "w"}, select=select) for k in (0.01, 500)
    )
    assert small.model.names == large.model.names
    assert "x" in small.model.names
    assert_close(standard_errors(small), standard_errors(large), 1e-8)


def test_repeating_each_patient_selects_nothing_more():
    once = explained(TABLE, "y", NAMES, select="backward", criterion="p-value")
    repeated = explained(pl.concat([TABLE] * 20), "y", NAMES, {"id": "id"}, select="backward", criterion="p-value")
    assert once.model.names == repeated.model.names == ["x", "sex"]


@pytest.mark.parametrize("select", ["backward", "forward", "both"])
@pytest.mark.parametrize(
    ("criterion", "kept"),
    [("p-value", {"strong", "slight"}), ("effect-size", {"strong", "rare"}), ("p-value-and-effect-size", {"strong"})],
)
def test_selection_by_p_value_and_effect_size(select, criterion, kept):
    """Odds ratios of 3, of 1.08 in very many patients, and of 3 in very few."""
    cells = [
        (strong, slight, 0, y, round(8000 * odds / (1 + odds) if y else 8000 / (1 + odds)))
        for strong in (0, 1)
        for slight in (0, 1)
        for y in (0, 1)
        for odds in [0.5 * 3**strong * 1.08**slight]
    ] + [(0, 0, 1, 1, 3), (0, 0, 1, 0, 2)]
    table = pl.DataFrame(
        np.repeat([cell[:4] for cell in cells], [cell[4] for cell in cells], axis=0), ["strong", "slight", "rare", "y"]
    )
    assert (
        set(explained(table, "y", ["strong", "slight", "rare"], select=select, criterion=criterion).model.names) == kept
    )


def test_collinearity_is_reported():
    table = TABLE.with_columns(twice=2 * pl.col("x"), near=pl.col("x") + pl.col("noise0") / 10, flat=3.5)
    fit = explained(table, "y", ["x", "twice", "near", "flat"])
    concerns = " ".join(fit.concerns)
    assert fit.model.names == ["x", "near"]
    assert "twice is constant, or follows exactly" in concerns
    assert "flat has the same value" in concerns
    assert "high for x" in concerns
    assert fit.variance_inflation["x"] == pytest.approx(1 / (1 - np.corrcoef(table["x"], table["near"])[0, 1] ** 2))


def test_extreme_scales_do_not_disturb_the_fit():
    scaled = explained(
        TABLE.with_columns(x=pl.col("x") * 1e5 + 1.7e9, noise0=pl.col("noise0") * 1e-9), "y", ["x", "noise0"]
    )
    plain = coefficients(explained(TABLE, "y", ["x", "noise0"]))
    assert_close(
        [coefficients(scaled)["x"] * 1e5, coefficients(scaled)["noise0"] * 1e-9], [plain["x"], plain["noise0"]], 1e-6
    )


def test_complete_separation_gives_finite_risks_and_says_why():
    results = run(study("y", ["leak", "sex"]), data=TABLE.with_columns(leak=pl.col("y") + pl.col("x") / 100))
    assert "Separation: some values of leak" in " ".join(results.findings.worries)
    assert 0 < results.predictions()["risk"].min() < results.predictions()["risk"].max() < 1
    assert results.to_dict()["validation"]["affected"]["separation"] == 20


def test_more_parameters_than_rows():
    with pytest.raises(UserError, match="31 parameters and only 20 rows"):
        run(study("y", ["noise*"]), data=simulated(20, noise=30))


def test_each_patient_lies_in_one_fold_and_is_drawn_whole():
    patient = np.tile(np.arange(20), 3)
    outcome, sampling = patient < 10, Sampling.of(60, patient=patient, stratum=patient % 2)
    folds, copies = assign_folds(outcome, sampling, 5, 1), bootstrap_copies(sampling, 1, 0)
    for assigned in (folds, copies, hold_out(outcome, sampling, 0.3, 1)):
        assert (assigned.reshape(3, 20) == assigned[:20]).all()
    assert np.bincount(folds[outcome]).tolist() == [6] * 5
    assert np.bincount(patient % 2, copies).tolist() == [30, 30]


@pytest.mark.parametrize("validation", [{"bootstrap": 30}, {"folds": 5}, {"holdout": 0.3}])
def test_the_seed_and_not_the_workers_decides_the_results(validation):
    settings = study("y", NAMES, validation=validation, select="backward")
    one, three, reseeded = (
        run(settings, data=TABLE, **options) for options in ({"workers": 1}, {"workers": 3}, {"seed": 2})
    )
    assert one.to_dict() == three.to_dict()
    assert one.performance != reseeded.performance


def test_cross_validated_discrimination_is_the_mean_over_folds():
    results = run(study("y", NAMES, validation={"folds": 4}), data=TABLE)
    folds = assign_folds(results.findings.rows.outcome, Sampling(400), 4, 1)
    each = []
    for fold in range(4):
        held_out = TABLE.filter(folds == fold)
        each.append(
            c_statistic(
                held_out["y"], predict(explained(TABLE.filter(folds != fold), "y", NAMES).model, held_out)["risk"]
            ).estimate
        )
    assert results.performance["c_statistic"].estimate == pytest.approx(np.mean(each), abs=1e-3)


def test_selection_among_noise_is_not_flattered():
    runs = [
        run(study("y", ["noise*"], validation={"seed": seed}, select="forward"), data=simulated(120, seed, noise=15))
        for seed in range(10)
    ]
    assert {each.to_dict()["validation"]["method"] for each in runs} == {"cross-validation"}
    apparent = np.mean([each.findings.procedure.apparent.metrics["c_statistic"].estimate for each in runs])
    validated = np.mean([each.performance["c_statistic"].estimate for each in runs])
    assert abs(validated - 0.5) < 0.05 < apparent - 0.5


def test_the_choice_among_models_is_repeated_in_each_resample():
    models = [{"name": f"m{number}", "predictors": [f"noise{number}"]} for number in range(3)]
    results = run(study("y", NAMES) | {"model": models}, data=TABLE).to_dict()
    assert len(results["validation"]["times_chosen"]) > 1
    assert (
        results["performance"]["c_statistic"]["estimate"]
        < results["models"][results["chosen"]]["validated"]["c_statistic"]["estimate"]
    )
    with_signal = study("y", NAMES) | {"model": [*models, {"name": "signal", "predictors": ["x"]}]}
    assert run(with_signal, data=TABLE).chosen == "signal"
    assert run(with_signal | {"choose": "m1"}, data=TABLE).model.names == ["noise1"]


def test_a_rare_level_missing_from_resamples_is_counted():
    table = TABLE.with_columns(TABLE["sex"].scatter(0, "other"))
    absent = sum(bootstrap_copies(Sampling(400), 1, number)[0] == 0 for number in range(20))
    results = run(study("y", ["x", "sex"]), data=table)
    assert results.to_dict()["validation"]["affected"] == {"absent_level": absent, "separation": 20 - absent}
    assert f"{absent} of 20 resamples lacked a rare level" in " ".join(results.findings.worries)


def test_resamples_with_no_event_are_counted():
    table = TABLE.with_columns(y=pl.int_range(400) < 2)
    empty = sum(not bootstrap_copies(Sampling(400), 1, number)[:2].any() for number in range(40))
    assert (
        run(study("y", ["x"], validation={"bootstrap": 40}), data=table).to_dict()["validation"]["failed"] == empty > 0
    )
    assert (
        run(study("y", ["x"], validation={"folds": 5}), data=table).to_dict()["validation"]["affected"][
            "one_outcome_held_out"
        ]
        == 3
    )


def test_resamples_that_do_not_converge_are_counted():
    class Fragile(LogisticRecipe):
        def fit(self, rows, like=None):
            if like and rows.sampling.copies[0] > 1:
                raise FitError("did not converge")
            return super().fit(rows, like)

    _, rows = prepared(TABLE, "y", ["x"])
    validation = fit_and_validate(Fragile(), rows, ValidationPlan(bootstrap=20), Workers()).validation
    failed = validation.to_dict()["failed"]
    assert validation.remarks == [f"{failed} of 20 resamples did not converge, and could not be used."]
    assert validation.optimism["brier"]["resamples"] == 20 - failed < 20


@pytest.mark.parametrize("data", [{}, {"weight": "w"}])
def test_pooling_near_equal_risks_leaves_the_optimism_as_it_is(data, monkeypatch):
    table, settings = simulated(6000, noise=3).with_columns(w=pl.int_range(6000) % 3 + 1), study("y", NAMES, data)
    pooled, reseeded = run(settings, data=table).performance, run(settings, data=table, seed=2).performance
    monkeypatch.setattr("chart2model.validation.paired.ROWS_WORTH_POOLING", 10**9)
    exact = run(settings, data=table).performance
    assert pooled != exact
    for name, metric in exact.items():
        assert abs(pooled[name].estimate - metric.estimate) < (metric.upper - metric.lower) / 200, name
    c = [each["c_statistic"].estimate for each in (pooled, exact, reseeded)]
    assert abs(c[0] - c[1]) < abs(c[0] - c[2]) / 20
