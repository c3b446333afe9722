"""model.json, and what `predict` and `validate` make of new data."""

import json

import numpy as np
import polars as pl
import pytest
from support import ROOT, assert_close, study

from chart2model import UserError, evaluate, load_model, predict, run, validate
from chart2model.simulate.heart_attacks import heart_attack_table

TABLE, NEW = heart_attack_table(1500, seed=1), heart_attack_table(400, seed=2)
NAMES = ["age", "sex", "systolic", "killip", "diabetes", "creatinine"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    run(
        study("died", NAMES, {"id": "id", "missing": [-99]}, splines={"age": 4}, interactions=["age:sex"]),
        folder,
        data=TABLE,
    )
    return folder / "model.json"


def test_the_saved_model_reproduces_the_runs_risks_exactly(saved):
    assert predict(saved, TABLE)["risk"].equals(pl.read_csv(saved.parent / "patients/predictions.csv")["risk"])


def test_a_model_of_format_version_1_still_gives_its_risks():
    stored = ROOT / "tests/stored/version-1"
    rows = pl.read_csv(stored / "risks.csv")
    assert_close(predict(stored / "model.json", rows)["risk"], rows["risk"], 1e-12)


def test_a_risk_never_depends_on_the_other_rows(saved):
    model = load_model(saved)
    together = predict(model, NEW)
    assert predict(model, NEW.reverse()).reverse().equals(together)
    assert [predict(model, NEW[row])["risk"][0] for row in range(30)] == together["risk"][:30].to_list()


def test_other_spellings_give_the_same_risks(saved):
    respelled = NEW.with_columns(
        pl.col("sex").str.to_uppercase(), pl.col("diabetes") == "yes", pl.col("creatinine").fill_null(-99)
    )
    assert predict(saved, respelled.rename({"age": "AGE"})).equals(predict(saved, NEW))


def test_gaps_take_the_training_median_and_are_flagged(saved):
    rows = pl.concat([NEW[0]] * 2).with_columns(creatinine=pl.Series([None, TABLE["creatinine"].median()]))
    risks = predict(saved, rows)
    assert risks["risk"][0] == risks["risk"][1]
    assert risks["imputed"].to_list() == ["creatinine", None]


def test_a_few_extreme_values_and_a_narrow_mix_of_patients_are_not_errors(saved):
    assert predict(saved, NEW.with_columns(NEW["age"].scatter(1, 108)))["outside_range"][:3].to_list() == [
        None,
        "age",
        None,
    ]
    for extreme in (TABLE.top_k(40, by="age"), TABLE.bottom_k(40, by="age"), TABLE.top_k(40, by="creatinine")):
        assert predict(saved, extreme)["outside_range"].null_count() == 40


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (NEW.drop("age"), 'no column "age"'),
        (NEW.with_columns(NEW["killip"].scatter(4, "V")), r'"killip".*"V".*row 5'),
        (NEW.with_columns(diabetes=(pl.col("diabetes") == "yes") + 1), r'"diabetes".*"2"'),
        (NEW.with_columns(creatinine=None), '"creatinine" is empty'),
        (NEW.with_columns(pl.col("creatinine") * 88.4), '"creatinine" seems to be in other units'),
        (NEW[0].with_columns(pl.col("age") * 12), '"age" seems to be in other units'),
        (NEW.with_columns(pl.col("systolic") / 7.5), '"systolic" seems to be in other units'),
        (NEW.with_columns(pl.col("creatinine") * 2.2), '"creatinine" seems to be in other units'),
    ],
)
def test_data_that_do_not_suit_the_model(saved, table, message):
    with pytest.raises(UserError, match=message):
        predict(saved, table)


def test_the_user_can_vouch_for_the_units(saved):
    assert predict(saved, NEW.with_columns(pl.col("age") + 60), same_units=["age"]).height == 400


def test_validate_is_evaluate_on_the_models_risks(saved):
    assert (
        validate(saved, NEW).metrics == evaluate(NEW.with_columns(predict(saved, NEW)["risk"]), "died", "risk").metrics
    )


def test_the_studys_event_is_not_assumed_for_another_coding():
    model = run(
        study("died", ["age"]) | {"outcome": {"column": "died", "event": 1}},
        data=TABLE.with_columns(died=2 - (pl.col("died") == "yes")),
    ).model
    for coding in ({"yes": "dead", "no": "alive"}, {"yes": "0", "no": "1"}):
        with pytest.raises(UserError, match="--event"):
            validate(model, NEW.with_columns(died=pl.col("died").replace(coding)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.update(format_version=2), "newer"),
        (lambda model: model.pop("format"), "not a chart2model model"),
        (lambda model: model["parameters"].update(intercept=np.nan), "damaged"),
        (lambda model: model["parameters"]["terms"][0]["coefficients"].pop(), "damaged"),
        (lambda model: model["parameters"]["knots"].clear(), "damaged"),
        (lambda model: model["predictors"].pop(), "damaged"),
        (lambda model: model["fill"].update(sex=7), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(saved, damage, message, tmp_path):
    document = json.loads(saved.read_text())
    damage(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(UserError, match=message):
        load_model(tmp_path)
