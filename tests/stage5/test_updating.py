"""Updates and published models, against simulations with known truth."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from chart2model import UserError, load_model, predict, run, update, validate
from chart2model.models.updating.recipe import UpdateRecipe
from chart2model.validation.new_patients import new_patients
from chart2model.validation.updating import fingerprint

OUTCOMES = {
    "binary": {"column": "y"},
    "time-to-event": {"column": "event", "time": "time", "horizon": 1},
    "continuous": {"column": "value", "type": "continuous"},
    "ordinal": {"column": "grade", "type": "ordinal"},
}
WELLS = """
method = "points"
[outcome]
column = "pe"
[coefficients]
dvt_signs = 3
haemoptysis = { yes = 1 }
"pulse > 100" = 1.5
cancer = 1
[risks]
0 = 0.013
2 = 0.162
"6.5" = 0.375
"""


def patients(size, seed, shift=0.0, slope=1.0, extra=0.0):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, size))
    linear = shift + slope * (a + 0.7 * b) + extra * c
    time, lost = random.exponential(np.exp(1 - linear)), random.uniform(0, 4, size)
    columns = {
        "a": a,
        "b": b,
        "c": c,
        "y": random.random(size) < expit(linear - 1),
        "time": np.minimum(time, lost),
        "event": time < lost,
    }
    noisy = {
        "value": linear + random.normal(size=size),
        "grade": np.digitize(linear + random.logistic(size=size), [-1, 1]),
    }
    return pl.DataFrame(columns | noisy)


def developed(kind, method=None, **evaluation):
    study = {
        "data": {"predictors": ["a", "b"]},
        "outcome": OUTCOMES[kind],
        "model": [{"method": method} if method else {}],
    }
    return run(study | {"validation": {"folds": 2}, "evaluation": evaluation}, data=patients(3000, 0)).model


@pytest.mark.parametrize(
    ("kind", "method"), [*((kind, None) for kind in OUTCOMES), ("binary", "boosting"), ("time-to-event", "lasso")]
)
def test_recalibration_repairs_any_model_and_the_file_opens(tmp_path, kind, method):
    model = developed(kind, method)
    updated = update(model, patients(4000, 1, 0.8, 0.6), "slope", tmp_path / "new.json")
    fresh = patients(20_000, 2, 0.8, 0.6)
    assert predict(tmp_path / "new.json", fresh).equals(predict(updated.model, fresh))
    assert load_model(tmp_path / "new.json").origin["parent"]["sha256"] == fingerprint(model)
    before, after = (validate(each, fresh).metrics for each in (model, updated.model))
    if kind == "ordinal":
        assert after["log_loss"].upper < before["log_loss"].lower
        return
    assert before["calibration_slope"].estimate < 0.75
    assert after["calibration_slope"].estimate == pytest.approx(1, abs=0.1)
    assert updated.after.metrics["calibration_slope"].estimate == pytest.approx(1, abs=0.05)
    if kind != "continuous":
        assert after["observed_to_expected"].estimate == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("kind", ["binary", "time-to-event", "continuous"])
@pytest.mark.parametrize("weighted", [False, True])
def test_auto_chooses_the_update_that_is_needed(tmp_path, kind, weighted):
    true = {
        "binary": "intercept = -1",
        "time-to-event": f'method = "cox"\nbaseline_survival = {np.exp(-np.exp(-1))}',
    }.get(kind)
    model = developed(kind)
    if true:
        outcome = "\n".join(f"{key} = {value!r}" for key, value in OUTCOMES[kind].items())
        (tmp_path / "true.toml").write_text(f"{true}\n[outcome]\n{outcome}\n[coefficients]\na = 1\nb = 0.7")
        model = load_model(tmp_path / "true.toml")
    options = {"weight": "w"} if weighted else {}

    def usual_choice(flip=1, **truth):
        """Each test errs in 1 of 20 samples."""
        tables = (
            patients(600, seed, **truth).with_columns(b=flip * pl.col("b"), w=1 + pl.int_range(600) % 3)
            for seed in range(5)
        )
        choices = [
            UpdateRecipe(method="auto", parent=model).update(new_patients(model, each, **options).admitted.rows).method
            for each in tables
        ]
        return max(choices, key=choices.count)

    assert [usual_choice(), usual_choice(shift=0.7), usual_choice(slope=0.5), usual_choice(flip=-1)] == [
        "original",
        "intercept",
        "slope",
        "refit",
    ]


@pytest.mark.parametrize(("kind", "method"), [("binary", None), ("time-to-event", None), ("binary", "boosting")])
def test_a_new_predictor_gets_its_true_coefficient(kind, method):
    updated = update(developed(kind, method), patients(6000, 4, extra=0.8), "slope", add=["c"])
    assert updated.update.estimates["c"].estimate == pytest.approx(0.8, abs=0.08)
    assert predict(updated.model, pl.DataFrame({"a": [0, 0], "b": [0, 0], "c": [1, None]}))["risk"].diff()[1] < 0


def test_a_threshold_flags_the_same_patients_after_recalibration_unless_chosen_again():
    model, new = developed("binary", goal="ppv=0.6"), patients(3000, 5, -1)
    assert predict(update(model, new, "slope").model, new)["class"].equals(predict(model, new)["class"])
    chosen, fresh = update(model, new, "slope", goal="ppv=0.6").model, patients(50_000, 6, -1)
    assert fresh.filter(predict(chosen, fresh)["class"] == 1)["y"].mean() == pytest.approx(0.6, abs=0.06)


def test_with_dates_the_update_is_judged_on_the_latest_rows_and_saved_from_all():
    early, late = (
        patients(2100, 7, 1).with_columns(date=pl.date(2020, 1, 9)),
        patients(900, 8).with_columns(date=pl.date(2022, 1, 9)),
    )
    both = pl.concat([early, late])
    updated = update(developed("binary"), both, "intercept")
    assert "900 rows from January 2022" in updated.basis
    assert updated.after.metrics["observed_to_expected"].upper < 0.8
    assert validate(updated.model, both).metrics["observed_to_expected"].estimate == pytest.approx(1)


def test_a_point_score_is_a_model(cli):
    Path("wells.toml").write_text(WELLS)
    Path("new.csv").write_text("dvt_signs,haemoptysis,pulse,cancer\nyes,Y,101,1\nno,N,100,1\nyes,N,80,0\n")
    assert predict("wells.toml", "new.csv").select("points", "risk").rows() == [(6.5, 0.375), (1, 0.013), (3, 0.162)]
    Path("new.csv").write_text("dvt_signs,haemoptysis,pulse,cancer\nyes,Y,,1\n")
    status, _, error = cli("predict", "wells.toml", "new.csv", "--out", "risks.csv")
    assert status == 2
    assert '"pulse": a missing value' in error


def test_a_published_cox_equation_with_logs_products_and_centres(tmp_path):
    (tmp_path / "cox.toml").write_text(
        'method = "cox"\nbaseline_survival = 0.9\n[outcome]\ncolumn = "event"\ntime = "time"\nhorizon = 10\n'
        '[coefficients]\n"log(age)" = 3\nsex = { female = -0.4, '
        'male = 0 }\n"age^2 * sex=female" = 0.0001\n[centres]\n"log(age)" = 3.9\n'
    )
    risks = predict(tmp_path / "cox.toml", pl.DataFrame({"age": [60, 60], "sex": ["Male", "female"]}))["risk"]
    linear = 3 * (np.log(60) - 3.9) + np.array([0, -0.4 + 0.36])
    np.testing.assert_allclose(risks, 1 - 0.9 ** np.exp(linear))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("[coefficients]\nage = 1", "intercept is missing"),
        ("intercept = 0\n[coefficients]\nsex = { female = 1 }", "0 for the reference"),
        ('intercept = 0\n[coefficients]\n"exp(age)" = 1', "cannot be read"),
        ("intercept = 0\n[coefficients]\nage = 1\n[ranges]\nagee = [1, 2]", 'Did you mean "age"'),
        ("intercpt = 0\n[coefficients]\nage = 1", 'Did you mean "intercept"'),
    ],
)
def test_a_mistake_in_a_published_model_is_named(tmp_path, content, named):
    (tmp_path / "model.toml").write_text(f'{content}\n[outcome]\ncolumn = "y"')
    with pytest.raises(UserError, match=named):
        load_model(tmp_path / "model.toml")


def test_the_command_writes_a_model_and_a_report_and_spares_its_parent(cli):
    Path("old.toml").write_text('intercept = -1\n[outcome]\ncolumn = "y"\n[coefficients]\na = 2\nb = 1.4')
    patients(1500, 9).write_csv("new.csv")
    status, printed, _ = cli("update", "old.toml", "new.csv", "--out", "new.json", "--json", "--report", "update.html")
    assert (status, json.loads(printed)["closed_test_p"]["intercept"]) == (0, pytest.approx(0, abs=1e-6))
    assert "Closed test" in Path("update.html").read_text(encoding="utf-8")
    assert cli("update", "new.json", "new.csv", "--out", "new.json")[0] == 2
