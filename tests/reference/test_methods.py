"""The cases in ../shared/reference for other outcomes, powers, penalties, imputation, stacking and PheNorm."""

import numpy as np
import polars as pl
import pytest
from scipy.special import stdtr
from support import assert_close, coefficients, prepared, reference, shared_table, standard_errors

from chart2model import c_statistic, predict, run
from chart2model.fitting.chained import rubin
from chart2model.fitting.elastic_net import TIGHT, Matrix, Path
from chart2model.fitting.mixture import fit_mixture, misfit, utilisation_exponent
from chart2model.fitting.tuning import cross_validate_penalties
from chart2model.models.learners.inputs import Inputs
from chart2model.models.learners.super_learner import SuperLearnerRecipe
from chart2model.models.measuring import assess
from chart2model.models.regression.design import Regression
from chart2model.models.regression.families import family_of
from chart2model.models.regression.polynomials import POWERS, closed_test, deviances
from chart2model.models.terms import Expansion, Polynomial
from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study

LEVELS = {"sex": ["male"], "Killip": ["I"], "miloc": ["Inferior", "Other"], "smk": ["current"], "pmi": ["no"]}
LEVELS |= {"size_cat": ["le20", "20to50"], "DECT": ["Not likely"]}
MAMMOGRAMS = {"column": "ME", "levels": ["Never", "Over a Year", "Within a Year"]}
RECURRENCE = {"column": "rfs", "time": "rfstime", "horizon": 1826}


def cohort(table, outcome, names, **model):
    data = {"predictors": names, "levels": {name: LEVELS[name] for name in names if name in LEVELS}}
    data["categorical"] = ["race"] if "race" in names else []
    data["numeric"] = [name for name in names if name in ("htn", "fam")]
    outcome = {"column": outcome} if isinstance(outcome, str) else outcome
    found = read_cohort(parse_study({"data": data, "outcome": outcome, "model": [model]}, "study"), table)
    return found.recipes[0], found.rows


def check_fit(case, recipe, rows):
    fitted, values, tolerance = recipe.fit(rows), case["values"], case["tolerance"]
    fit = fitted.explain()
    for ours, expected in ((coefficients(fit), values["coef"]), (standard_errors(fit), values["se"])):
        parts = [each for part in expected.values() for each in (part.values() if isinstance(part, dict) else [part])]
        assert_close([value for name, value in ours.items() if name != "(Intercept)"], parts, **tolerance)
    assert_close(fit.summary["loglik"], values["loglik"], **tolerance)
    if "first_probabilities" in values:
        assert_close(fitted.risk(rows)[:3], values["first_probabilities"], **tolerance)
    return fitted, fit


def test_linear(monkeypatch):
    # One mother has high leverage, for which the saved model would otherwise go without its covariance.
    monkeypatch.setattr("chart2model.models.regression.diagnostics.has_small_cell", lambda fit: False)
    case, names = reference("regression", "linear_birthwt"), ["age", "lwt", "race", "smoke", "ptl", "ht", "ui", "ftv"]
    recipe, rows = cohort(shared_table(case["data"]), "bwt", names, method="linear")
    fitted, fit = check_fit(case, recipe, rows)
    ours = fit.summary | {"r2": assess(rows, fitted.risk(rows)).metrics["r2"].estimate}
    assert_close(ours, {key: case["values"][key] for key in ("sigma", "r2", "r2_adjusted", "aic")}, **case["tolerance"])
    first = predict(fit.model, shared_table(case["data"])).row(0, named=True)
    interval = [first[key] for key in ("prediction", "lower", "upper")]
    assert_close(interval, case["values"]["prediction_interval_first_row"], **case["tolerance"])


@pytest.mark.parametrize("method", ["ordinal", "multinomial"])
def test_mammograms(method):
    case = reference("regression", f"{method}_mammoexp")
    check_fit(case, *cohort(shared_table(case["data"]), MAMMOGRAMS, ["PB", "HIST", "BSE", "DECT"], method=method))


def test_ordinal_with_numbered_levels():
    case = reference("regression", "ordinal_pbc_stage")
    table = shared_table(case["data"]).with_columns(pl.col("bili").log())
    check_fit(case, *cohort(table, "stage", ["age", "bili", "albumin", "edema"], method="ordinal"))


def pima():
    return shared_table("data/tables/pima.csv").filter(pl.col("part") != "incomplete")


@pytest.mark.parametrize("data", ["gbsg", "pima"])
def test_fractional_polynomial(data):
    case = reference("nonlinear", f"fractional_polynomial_{data}_age")
    table, outcome = (pima(), "diabetes") if data == "pima" else (shared_table(case["data"]), RECURRENCE)
    recipe, rows = cohort(table, outcome, ["age", case["adjusted_for"]], polynomials=["age"])
    terms, values = [("age",), (case["adjusted_for"],)], case["values"]
    full = Regression(family_of(rows), rows.columns, Expansion(rows.predictors, {}), terms).fit(terms)
    found = deviances(full, ("age",), Polynomial(powers=[1], shift=0, scale=10, floor=1))
    assert_close([found[power,] for power in POWERS], values["fp1_deviance"], **case["tolerance"])
    best = closed_test(found, 0.05, True)
    ours = [found[()], found[1,], found[values["best_fp1"],], found[best]]
    assert_close(ours, list(values["deviance"].values()), **case["tolerance"])
    assert recipe.fit(rows).model.parameters.polynomials["age"].powers == list(best) == values["best_fp2"]


def test_multivariable_fractional_polynomials():
    case, names = reference("other-packages", "mfp_pima_logistic"), ["glu", "bmi", "ped", "age", "bp"]
    recipe, rows = cohort(pima(), "diabetes", names, polynomials=names, select="backward", criterion="p-value")
    fit = recipe.fit(rows).explain()
    assert set(fit.model.names) == set(case["values"]["kept"])
    assert {name: shape.powers for name, shape in fit.model.parameters.polynomials.items()} == {"age": [-2]}
    assert_close(fit.summary["loglik"], case["values"]["loglik"], **case["tolerance"])


def penalised_problem(name, case):
    table = shared_table(case["data"])
    names = [term.replace("factor(", "").replace("log1p(", "").rstrip(")") for term in case["predictors"].split(" + ")]
    if name.startswith("gusto"):
        return table.filter(regl=1), "day30", names
    if name.startswith("wpbc"):
        names = table.columns[table.columns.index("mean_radius") :]
        return table.drop_nulls("pnodes"), {"column": "status", "event": "R"}, names
    if name.startswith("rotterdam"):
        return table.with_columns(pl.col("nodes", "pgr").log1p()), RECURRENCE, names
    return table, "bwt", names


@pytest.mark.parametrize(
    "name",
    [
        *(f"gusto_binomial_alpha_{alpha}" for alpha in (1, 0.5, 0)),
        *("wpbc_binomial_collinear", "rotterdam_cox_lasso_breslow", "rotterdam_cox_elastic_efron"),
        "birthwt_gaussian_lasso",
    ],
)
@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_penalised(name, form):
    from scipy.sparse import csr_array

    case = reference("penalised", name)
    values, tolerance, alpha = case["values"], case["tolerance"], case["alpha"]
    ties = {"ties": case["options"]["cox.ties"]} if case["options"] else {}
    keys = {"method": "elastic-net", "alpha": alpha, "penalty": values["lambda_min"], **ties}
    recipe, rows = cohort(*penalised_problem(name, case), **keys)
    x, loss = Inputs.of(rows, recipe.predictors, False).x, family_of(rows, **ties).loss
    matrix, penalties = Matrix(x if form == "dense" else csr_array(x)), np.array(values["lambda"])
    path, found, counts = Path(matrix, loss, alpha), [], []
    assert_close(path.largest_penalty, penalties[0], **tolerance)
    for penalty in penalties:
        path.move_to(penalty, TIGHT)
        found.append(path.beta if ties else [path.intercept, *path.beta])
        counts.append(np.count_nonzero(path.beta))
    assert_close([found[place - 1] for place in values["coef_at"]], values["coef"], **tolerance)
    assert np.abs(np.subtract(counts, values["nonzero"])).max() <= 1
    if form == "dense":
        problem = (matrix, loss, alpha, penalties, np.arange(len(rows)) % 10)
        tuning = cross_validate_penalties(*problem, tolerance=TIGHT, patience=100, stride=1)
        assert_close([tuning.deviance, tuning.standard_error], [values["cvm"], values["cvsd"]], **tolerance)
        for rule in ("min", "1se"):
            assert penalties[tuning.choice(rule)] == values[f"lambda_{rule}"]
            usual = cross_validate_penalties(*problem, rule)
            assert_close(usual.deviance[usual.choice(rule)], tuning.deviance[tuning.choice(rule)], 1e-4)
        saved = recipe.fit(rows).model.parameters.estimates[bool(ties) :]
        assert_close(saved[saved != 0], [each for each in values["coef_min"] if each], **tolerance)


@pytest.mark.parametrize("name", ["logistic", "cox_efron"])
def test_rubins_rules(name):
    case = reference("imputation", name)
    table = shared_table(case["data"]).with_columns(pl.col("bili", "copper", "chol", "protime").log())
    names = [term.removeprefix("log(").rstrip(")") for term in case["formula"].split(" ~ ")[1].split(" + ")]
    outcome = "dead" if name == "logistic" else {"column": "dead", "time": "time", "horizon": 1826}
    fits = [cohort(each, outcome, names) for each in table.partition_by("imputation")]
    saved = [recipe.fit(rows).explain() for recipe, rows in fits]
    estimates = np.array([[each.value.estimate for each in fit.coefficients] for fit in saved])
    covariances = np.array([np.diag([each.standard_error**2 for each in fit.coefficients]) for fit in saved])
    pooled = rubin(estimates, covariances, case["complete_data_df"])
    ours = {"estimate": pooled.estimate, "df": pooled.df, "fmi": pooled.missing_information}
    ours |= {"ubar": pooled.within.diagonal(), "b": pooled.between.diagonal(), "t": pooled.covariance.diagonal()}
    ours |= {"lower": pooled.estimate - pooled.margin, "upper": pooled.estimate + pooled.margin}
    ours["p"] = 2 * stdtr(pooled.df, -np.abs(pooled.estimate) / np.sqrt(ours["t"]))
    assert_close(ours, {key: case["values"][key] for key in ours}, **case["tolerance"])


@pytest.mark.parametrize(("name", "loss"), [("pima_NNLS", "squared-error"), ("pima_NNloglik", "log-loss")])
def test_super_learner(name, loss):
    class WithFixedFolds(SuperLearnerRecipe):
        def folds_for(self, rows):
            return np.arange(len(rows)) % 10

    case, plain = reference("super-learner", name), ["npreg", "glu", "bp", "skin", "bmi", "ped", "age"]
    table = pima().with_columns(log_bmi=pl.col("bmi").log(), log_ped=pl.col("ped").log(), age2=pl.col("age") ** 2)
    sets = [plain, ["glu"], ["glu", "log_bmi", "log_ped", "age", "age2"], []]
    _, rows = prepared(table, "diabetes", [*plain, "log_bmi", "log_ped", "age2"])
    learners = [{"method": "logistic", "predictors": names} for names in sets]
    fitted = WithFixedFolds(learners=learners, loss=loss, preprocess=False).fit(rows)
    members, values = fitted.explain().members, case["values"]
    assert_close([each.loss for each in members], values["cv_risk"], 1e-6)
    assert_close([each.weight for each in members], values["weights"], **case["tolerance"])
    assert_close(fitted.risk(rows)[:5], values["first_predictions"], **case["tolerance"])
    by_auc = WithFixedFolds(learners=learners, loss="auc", preprocess=False).fit(rows).explain().members
    assert_close(1 - by_auc[0].loss, values["first_learner_mean_fold_auc"]["estimate"], 1e-6)


@pytest.fixture(scope="module")
def phecap():
    return shared_table("data/ehr/phecap/ehr_data.csv.gz")


@pytest.mark.parametrize(
    ("name", "silver"), [("code", ["ICD"]), ("mention", ["NLP"]), ("code_plus_mention", ["ICD", "NLP"])]
)
def test_phenorms_normalisation(phecap, name, silver):
    table, values = phecap, reference("phenorm", "deterministic")[name]
    counts, mass = np.log1p(sum(table[f"main_{each}"].to_numpy() for each in silver)), np.ones(len(table))
    use = np.log1p(table["healthcare_utilization"].to_numpy())
    assert utilisation_exponent(counts, use, mass) == values["a"]
    mixture = fit_mixture(counts - values["a"] * use, mass)
    ours = [mixture.low, mixture.high, mixture.deviation, mixture.share, misfit(counts - values["a"] * use, mass)]
    assert_close(ours, [*values["means"], values["sigma"], values["weights"][1], values["distance"]], 1e-4)


def phenorm_study(features, **model):
    keys = {"method": "phenorm", "silver": ["main_ICD", "main_NLP"], "utilisation": "healthcare_utilization"}
    return {"outcome": {"column": "label"}, "model": [keys | {"predictors": features} | model]}


@pytest.mark.parametrize("name", ["no_features", "safe_features", "all_584_features"])
def test_phenorm(phecap, name):
    table, values = phecap, reference("phenorm", "full_method")[name]
    results = run(phenorm_study(values.get("features", ["COD*", "NLP*"] if "all" in name else [])), data=table)
    for theirs in values["runs"]:
        assert abs(results.performance["c_statistic"].estimate - theirs["auc"]) < 0.01
    if limit := reference("phenorm", "closed_form_denoising").get(name):
        assert_close(results.performance["c_statistic"].estimate, limit["auc"], 1e-5)
    labelled = table.drop_nulls("label")
    frozen = c_statistic(labelled["label"], predict(results.model, labelled)["risk"])
    assert frozen.estimate == pytest.approx(results.performance["c_statistic"].estimate, abs=1e-12)


def test_safe(phecap, monkeypatch):
    monkeypatch.setattr("chart2model.models.learners.safe.DRAWS", 20)
    found = read_cohort(parse_study(phenorm_study(["COD*", "NLP*"], screen="safe"), "study"), phecap)
    chosen = set(found.recipes[0].fit(found.rows).model.names) - {"healthcare_utilization"}
    assert len(chosen ^ set(reference("phenorm", "phecap_as_published")["safe_selected"])) <= 2


def test_afeps_screen(phecap):
    found = read_cohort(parse_study(phenorm_study(["NLP*"], screen="afep"), "study"), phecap)
    kept = found.recipes[0].fit(found.rows).model.parameters.features
    assert len(kept) == reference("phenorm", "afep_screen")["kept"]


def test_raw_counts_rank_as_in_r(phecap):
    labelled = phecap.drop_nulls("label")
    label, code, mention = labelled.select("label", "main_ICD", "main_NLP")
    counts = {"code": code, "mention": mention, "code_plus_mention": code + mention}
    areas = {name: c_statistic(label, count).estimate for name, count in counts.items()}
    assert_close(areas, reference("phenorm", "auc_of_raw_counts"), 1e-6)
