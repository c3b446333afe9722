"""Times Cox, the lasso, Harrell's C, the Super Learner, imputation and PheNorm beside R, in CPU seconds.

It takes about six minutes. Name jobs to run only those; --alone leaves R out. Needs ../shared, and an Rscript with
rms, pROC, glmnet, SuperLearner, ranger, mice and jsonlite: on the path, or named in RSCRIPT.
As for R, loading libraries and data is not timed, except where a whole command is.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from main_job import COMMAND, r_seconds
from scipy.sparse import csc_array
from threadpoolctl import threadpool_limits
from timing import ONE_THREAD, SHARED, median, timed

from chart2model import run
from chart2model.fitting.elastic_net import LOOSE, Matrix
from chart2model.fitting.elastic_net import Path as LassoPath
from chart2model.fitting.losses import LogLoss
from chart2model.fitting.tuning import cross_validate_penalties, fit_tuned, penalty_grid
from chart2model.metrics.arrays import c_harrell
from chart2model.models.column import SparseBlock
from chart2model.models.imputation import fill_values, multiply_imputed
from chart2model.models.learners.inputs import Inputs
from chart2model.models.terms import Expansion
from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study

ALONE = "--alone" in sys.argv
TABLES = SHARED / "data/tables"
COX_STUDY = """
[data]
table = {table}
predictors = ["age", "nodes", "pgr", "er", "size_cat", "grade3", "meno", "hormon", "chemo"]
[outcome]
column = "rfs"
time = "rfstime"
horizon = 1826
[[model]]
method = "cox"
splines = {{ age = 4, nodes = [0, 1, 3, 12], pgr = 4, er = 4 }}
[validation]
bootstrap = 200
"""


def seconds(work, runs=3):
    """The median, after one run that loads the compiled code."""
    times = []
    for _ in range(runs + 1):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times[1:]))


def show(job, ours, peer=None):
    print(f"| {job} | {ours:.2f} | " + (f"{peer:.2f} | {peer / ours:.1f} |" if peer else " | |"), flush=True)


def in_r(scratch, *workloads):
    return None if ALONE else sum(r_seconds(scratch, workload) for workload in workloads)


def cohort(table, outcome, predictors, **model):
    study = {"data": {"predictors": predictors}, "outcome": {"column": outcome}, "model": [model]}
    found = read_cohort(parse_study(study, "study"), table)
    return found.recipes[0], found.rows


def lasso_beside_glmnet(scratch, job, x, y, folds):
    loss = LogLoss(np.ones(len(y)), y == 1)

    def whole_path():
        matrix = Matrix(x)
        penalties = penalty_grid(LassoPath(matrix, loss, 1))
        return cross_validate_penalties(matrix, loss, 1, penalties, folds, LOOSE, patience=len(penalties))

    def objective(intercept, beta, penalty):
        return loss.at(intercept + beta @ x).loss / len(y) + penalty * np.abs(beta) @ x.std(axis=1)

    ours, theirs = seconds(lambda: fit_tuned(Matrix(x), loss, 1, "min", folds, exact=True)), {}
    if not ALONE:
        np.ascontiguousarray(x).tofile(scratch / "x")
        np.array([y, folds], dtype=float).tofile(scratch / "y")
        command = os.environ.get("RSCRIPT", "Rscript"), Path(__file__).with_name("models_peers.R")
        theirs = json.loads(timed(*command, scratch / "x", scratch / "y", len(y), environment=ONE_THREAD).output)
    show(job, ours, theirs.get("cpu_s"))
    show("the same, never stopping early", seconds(whole_path, 1), theirs.get("cpu_s"))
    if theirs:
        path, _ = fit_tuned(Matrix(x), loss, 1, theirs["penalty"], folds, exact=True)
        intercept, *beta = theirs["coefficients"]
        print(
            f"  Penalty {fit_tuned(Matrix(x), loss, 1, 'min', folds, exact=True)[1]:.6g}, R's {theirs['penalty']:.6g}. "
            f"Lowest deviance {whole_path().deviance.min():.6f}, R's {theirs['deviance']:.6f}. Objective at R's "
            f"penalty {objective(path.intercept, path.beta, theirs['penalty']):.8f}, "
            f"R's {objective(intercept, np.array(beta), theirs['penalty']):.8f}."
        )


def lasso(scratch):
    names = ["age", "sysbp", "pulse", "weight", "Killip", "miloc", "pmi", "sex"]
    splines = {"age": 5, "sysbp": 4, "pulse": 4, "weight": 4}
    recipe, rows = cohort(TABLES / "gusto.csv.gz", "day30", names, method="lasso", splines=splines)
    x = Inputs.shaped(rows, recipe.terms(names), Expansion(rows.predictors, recipe.knots(rows, names)), False).x
    lasso_beside_glmnet(scratch, "10-fold lasso, GUSTO", x, rows.response, np.arange(len(rows)) % 10 + 1)
    wide = np.fromfile(scratch / "wide.f64").reshape(-1, 2000)
    lasso_beside_glmnet(scratch, "10-fold lasso, 2,000 × 1,000", wide[2:], wide[0], wide[1].astype(int))


def cox(scratch):
    (scratch / "cox.toml").write_text(COX_STUDY.format(table=json.dumps(str(TABLES / "rotterdam.csv"))))
    ours = median([timed(*COMMAND, "run", scratch / "cox.toml", "--out", scratch / "cox") for _ in range(3)])
    show("the whole `run`, Cox on Rotterdam", ours.cpu, in_r(scratch, "validate_cph", "calibrate_cph"))


def concordance(scratch):
    _, risk, days, event = np.fromfile(scratch / "million.f64").reshape(4, -1)
    show("Harrell's C, a million rows", seconds(lambda: c_harrell(days, event, risk)), in_r(scratch, "concordance_1m"))


def super_learner(scratch):
    """R's library is glm, glmnet and ranger. Ours refuses more parameters than rows, so its regression is screened."""
    y, _, *x = np.fromfile(scratch / "small_wide.f64").reshape(-1, 236)
    table = pl.DataFrame({"y": y} | {f"x{number}": column for number, column in enumerate(x)})
    learners = [{"method": "logistic", "screen": "univariate"}, "lasso", {"method": "forest", "trees": 500}]
    recipe, rows = cohort(table, "y", ["x*"], method="super-learner", learners=learners)
    ours = seconds(lambda: recipe.fit(rows.take(np.arange(len(rows)))), 1)
    show("Super Learner, 20 folds, 236 × 500", ours, in_r(scratch, "superlearner"))


def imputation(scratch):
    for name, outcome, columns in (("pbc", "time", slice(1, None)), ("flchain", "death", slice(1, 11))):
        table = pl.read_csv(TABLES / f"{name}.csv", infer_schema_length=None)
        names = [each for each in table.columns[columns] if each != outcome]
        _, rows = cohort(table, outcome, names, method="lasso")
        ours = seconds(lambda rows=rows, names=names: multiply_imputed(rows, fill_values(rows, names, False), 20, 1))
        show(f"20 imputations, {name}", ours, in_r(scratch, f"mice_{name}"))


def phenorm(scratch):
    """The R package is not on CRAN or conda-forge. Its times are those recorded with its reference answers."""
    recorded = json.loads((SHARED / "reference/phenorm.json").read_text())["full_method"]
    table = pl.read_csv(SHARED / "data/ehr/phecap/ehr_data.csv.gz", infer_schema_length=None)
    keys = {"method": "phenorm", "silver": ["main_ICD", "main_NLP"], "utilisation": "healthcare_utilization"}
    for name, features in (
        ("safe_features", recorded["safe_features"]["features"]),
        ("all_584_features", ["COD*", "NLP*"]),
    ):
        recipe, rows = cohort(table, "label", features, **keys)
        ours = seconds(lambda recipe=recipe, rows=rows: recipe.fit(rows))
        show(
            f"PheNorm, {name.replace('_', ' ')} (R's time as recorded)", ours, recorded[name]["runs"][0]["cpu_seconds"]
        )


def sparse(scratch):
    took = timed(sys.executable, __file__, "--sparse", environment=ONE_THREAD)
    print(f"| lasso, sparse 100,000 × 10,000, validated | {took.cpu:.0f} | | | {took.megabytes:.0f} MB. {took.output}")


def sparse_study(rows=100_000, columns=10_000, filled=1000):
    """Ten million counts."""
    random = np.random.default_rng(1)
    places = np.concatenate(
        [np.sort(random.choice(rows, filled, replace=False)) for _ in range(columns)], dtype=np.int32
    )
    counts = csc_array(
        (1.0 + random.poisson(0.5, len(places)), places, np.arange(columns + 1, dtype=np.int32) * filled)
    )
    log_odds = -2 + counts @ np.where(np.arange(columns) < 100, random.normal(0, 0.7, columns), 0)
    table = pl.DataFrame({"y": random.random(rows) < 1 / (1 + np.exp(-log_odds))})
    model = {"method": "lasso", "preprocess": False, "folds": 5}
    study = {
        "data": {"predictors": ["code*"]},
        "outcome": {"column": "y"},
        "model": [model],
        "validation": {"holdout": 0.2},
    }
    results = run(
        study, data=table, block=SparseBlock([f"code{number}" for number in range(columns)], counts), workers=1
    )
    print(f"{len(results.model.names)} kept, c {results.performance['c_statistic']:.3f}")


def main():
    jobs = {job.__name__: job for job in (cox, lasso, concordance, super_learner, imputation, phenorm, sparse)}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        timed(sys.executable, SHARED / "peers/stats/make_inputs.py", folder)
        print("| Job | CPU s | R, CPU s | Ratio |\n|---|---|---|---|")
        for name in [name for name in sys.argv[1:] if name != "--alone"] or jobs:
            jobs[name](Path(folder))


if __name__ == "__main__":
    sparse_study() if "--sparse" in sys.argv else main()
