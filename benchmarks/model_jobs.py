"""Whole studies beside R's `rms`, and single tuned fits beside each method's own package."""

import numpy as np
import polars as pl
from cohorts import cohort
from harness import SHARED, Job, Peer
from scipy.sparse import csc_array, save_npz
from scipy.special import expit

STUDY = """
[data]
table = "patients.csv"
predictors = {predictors}
[outcome]
{outcome}
{model}
"""
READ = "d <- data.table::fread('patients.csv', data.table = FALSE, stringsAsFactors = TRUE); "
RMS = "library(rms); library(survival); data.table::setDTthreads(1)"
GUSTO = "lrm(day30 ~ rcs(age, 5) + rcs(sysbp, 4) + rcs(pulse, 4) + rcs(weight, 4) + Killip + miloc + pmi + sex"
ROTTERDAM = (
    "cph(Surv(rfstime, rfs) ~ rcs(age, 4) + rcs(nodes, c(0, 1, 3, 12)) + rcs(pgr, 4) + rcs(er, 4) + size_cat + grade3"
    " + meno + hormon + chemo, surv = TRUE, time.inc = 1826"
)
TEN = " + ".join(f"x{number}" for number in range(10))
DIED = 'column = "died"'
RELAPSED = 'column = "relapsed"\ntime = "days"\nhorizon = {}'
RESAMPLES = "\n[validation]\nbootstrap = 50"


def study(name, table, rows, outcome, model, predictors=("x*",), **keys):
    def make(folder, rows):
        table(rows).write_csv(folder / "patients.csv")
        (folder / "study.toml").write_text(STUDY.format(predictors=list(predictors), outcome=outcome, model=model))

    command, work = "run study.toml --out results", "c2m.run('study.toml').to_dict()"
    return Job(f"`run`, {name}", make, rows, command=command, work=work, **keys)


def rms(fit, resamples=50, *options, calibrate="", slow=False):
    keys = ", ".join([f"B = {resamples}", *options])
    curve = f"; calibrate(fit, {keys}{calibrate})" if calibrate is not None else ""
    return Peer(
        "rms", "R", f"{READ}fit <- {fit}, data = d, x = TRUE, y = TRUE); validate(fit, {keys}){curve}", RMS, slow
    )


def real(name):
    return lambda rows: pl.read_csv(SHARED / "data/tables" / name, infer_schema_length=None).sample(rows, seed=2)


def simulated(*columns, **shape):
    return lambda rows: cohort(rows, **shape).select(*columns, pl.selectors.starts_with("x"))


def with_gaps(rows):
    gap = np.random.default_rng(rows).random((5, rows)) < 0.15
    gaps = [pl.when(pl.Series(~gone)).then(f"x{number}") for number, gone in enumerate(gap)]
    return simulated("died")(rows).with_columns(gaps)


def gusto(name, select, peer):
    model = "[[model]]\nsplines = { age = 5, sysbp = 4, pulse = 4, weight = 4 }\n" + select
    names = ["age", "sysbp", "pulse", "weight", "Killip", "miloc", "pmi", "sex"]
    return study(name, real("gusto.csv.gz"), 40_830, 'column = "day30"', model, names, peer=peer, small=4083)


def fit(name, table, rows, estimator, peer, outcome="died", **keys):
    """Our estimator's one fit, tuning included. The peer has `x`, `y` and `d`."""
    return Job(
        f"Fit {name}",
        lambda folder, rows: table(rows).write_csv(folder / "patients.csv"),
        rows,
        setup=f"d = pl.read_csv('patients.csv'); x, y = d.select('^x.*$'), d[{outcome!r}].to_numpy()",
        work=f"c2m.{estimator}.fit(x, y)",
        peer=peer,
        **keys,
    )


def in_r(package, work, **keys):
    setup = f"library({package}); {READ}x <- as.matrix(d[startsWith(names(d), 'x')]); y <- d[[1]]"
    return Peer(package, "R", work, setup, **keys)


def in_python(name, imports, work, **keys):
    setup = f"{imports}\nimport pandas as pd\nd = pd.read_csv('patients.csv'); x, y = d.filter(like='x').values, d.died"
    return Peer(name, "PEER_PYTHON", work, setup, **keys)


def sparse_counts(folder, rows, columns=10_000):
    """One cell in a hundred is filled."""
    random, filled = np.random.default_rng(1), rows // 100
    places = np.concatenate([np.sort(random.choice(rows, filled, replace=False)) for _ in range(columns)])
    counts = csc_array((1.0 + random.poisson(0.5, len(places)), places, np.arange(columns + 1) * filled))
    risk = expit(-2 + counts @ np.where(np.arange(columns) < 100, random.normal(0, 0.7, columns), 0))
    save_npz(folder / "x.npz", counts, compressed=False)
    np.save(folder / "y.npy", random.random(rows) < risk)


JOBS = [
    gusto("GUSTO", "", rms(GUSTO, 200)),
    gusto("GUSTO, fast backward", 'select = "fast-backward"', rms(GUSTO, 200, "bw = TRUE", slow=True)),
    gusto("GUSTO, exact backward", 'select = "backward"', None),
    study(
        "Cox on Rotterdam",
        real("rotterdam.csv"),
        2982,
        'column = "rfs"\ntime = "rfstime"\nhorizon = 1826',
        "[[model]]\nsplines = { age = 4, nodes = [0, 1, 3, 12], pgr = 4, er = 4 }\n[validation]\nbootstrap = 200",
        ["age", "nodes", "pgr", "er", "size_cat", "grade3", "meno", "hormon", "chemo"],
        peer=rms(ROTTERDAM, 200, calibrate=", u = 1826"),
        small=298,
    ),
    study(
        "a rare outcome",
        simulated("died", log_odds=-5.5),
        200_000,
        DIED,
        "[[model]]" + RESAMPLES,
        peer=rms("lrm(died ~ .", slow=True),
        small=10_000,
    ),
    study(
        "100 predictors",
        simulated("died", width=100),
        30_000,
        DIED,
        "[[model]]" + RESAMPLES,
        peer=rms("lrm(died ~ .", slow=True),
        small=3000,
    ),
    study(
        "100 categories",
        simulated("died", "site", sites=100),
        50_000,
        DIED,
        "[[model]]" + RESAMPLES,
        ["x*", "site"],
        peer=rms("lrm(died ~ .", slow=True),
        small=5000,
    ),
    study(
        "Cox, heavy ties",
        simulated("relapsed", "days", last_day=20),
        50_000,
        RELAPSED.format(10),
        "[[model]]" + RESAMPLES,
        peer=rms(f"cph(Surv(days, relapsed) ~ {TEN}, surv = TRUE, time.inc = 10", calibrate=", u = 10", slow=True),
    ),
    study(
        "competing risks",
        simulated("status", "days"),
        50_000,
        'column = "status"\nevent = 1\ncompeting = [2]\ntime = "days"\nhorizon = 1826',
        "[[model]]" + RESAMPLES,
    ),
    study(
        "linear",
        simulated("measure"),
        100_000,
        'column = "measure"',
        "[[model]]" + RESAMPLES,
        peer=rms("ols(measure ~ ."),
    ),
    study(
        "ordinal",
        simulated("grade"),
        50_000,
        'column = "grade"',
        '[[model]]\nmethod = "ordinal"' + RESAMPLES,
        peer=rms("lrm(grade ~ .", slow=True),
    ),
    study(
        "multinomial",
        simulated("grade"),
        50_000,
        'column = "grade"',
        '[[model]]\nmethod = "multinomial"' + RESAMPLES,
        peer=in_r("nnet", "for (b in 0:50) multinom(grade ~ ., d[sample(nrow(d), replace = TRUE), ])", slow=True),
    ),
    study("the default library", simulated("died"), 5000, DIED, "", small=500),
    fit(
        "logistic",
        simulated("died", width=20),
        500_000,
        "RecipeClassifier('logistic')",
        in_python("statsmodels", "import statsmodels.api as sm", "sm.Logit(y, sm.add_constant(x)).fit(disp=0).bse"),
    ),
    fit(
        "Cox",
        simulated("relapsed", "days", width=20),
        300_000,
        "RecipeSurvival('cox', horizon=1826)",
        in_r("survival", "basehaz(coxph(Surv(d$days, y) ~ x))"),
        outcome=["days", "relapsed"],
    ),
    fit(
        "lasso, 20 predictors",
        simulated("died", width=20),
        50_000,
        "RecipeClassifier('lasso')",
        in_r("glmnet", "cv.glmnet(x, y, family = 'binomial')"),
    ),
    fit(
        "lasso, 1,000 predictors",
        simulated("died", width=1000),
        2000,
        "RecipeClassifier('lasso')",
        in_r("glmnet", "cv.glmnet(x, y, family = 'binomial')"),
        small=200,
    ),
    fit(
        "ridge, 200 predictors",
        simulated("died", width=200),
        5000,
        "RecipeClassifier('ridge')",
        in_r("glmnet", "cv.glmnet(x, y, family = 'binomial', alpha = 0)"),
        small=500,
    ),
    fit(
        "Cox lasso, 50 predictors",
        simulated("relapsed", "days", width=50),
        10_000,
        "RecipeSurvival('lasso', horizon=1826)",
        in_r("glmnet", "cv.glmnet(x, survival::Surv(d$days, y), family = 'cox')"),
        outcome=["days", "relapsed"],
        small=500,
    ),
    Job(
        "Fit lasso, 10,000 sparse predictors",
        sparse_counts,
        100_000,
        setup="from scipy.sparse import load_npz; x, y = load_npz('x.npz'), np.load('y.npy')",
        work="c2m.RecipeClassifier('lasso', folds=5).fit(x, y)",
        small=2000,
    ),
    fit(
        "additive",
        simulated("died"),
        50_000,
        "RecipeClassifier('additive')",
        in_r("mgcv", "bam(reformulate(sprintf('s(%s, k = 5)', colnames(x)), 'died'), binomial, d, discrete = TRUE)"),
    ),
    fit(
        "forest",
        simulated("died", width=20),
        20_000,
        "RecipeClassifier('forest')",
        in_r("ranger", "ranger(x = x, y = factor(y), probability = TRUE, num.trees = 300)"),
    ),
    fit(
        "boosting",
        simulated("died", width=20),
        50_000,
        "RecipeClassifier('boosting')",
        in_python(
            "LightGBM",
            "import lightgbm as gbm; keys = {'objective': 'binary', 'verbose': -1, 'max_bin': 63}",
            "data = gbm.Dataset(x, y); stop = [gbm.early_stopping(20)]\n"
            "curves = {depth: gbm.cv(keys | {'max_depth': depth}, data, 1000, nfold=3, callbacks=stop)"
            "['valid binary_logloss-mean'] for depth in (1, 3)}\n"
            "depth = min(curves, key=lambda depth, curves=curves: curves[depth][-1])\n"
            "gbm.train(keys | {'max_depth': depth}, data, len(curves[depth]))",
        ),
    ),
    fit(
        "neural network",
        simulated("died"),
        20_000,
        "RecipeClassifier('neural-network')",
        in_r(
            "nnet",
            "for (decay in c(0.1, 1, 10)) for (k in 0:3) { kept <- seq_along(y) %% 3 != k; "
            "nnet(x[kept, ], y[kept], size = 8, decay = decay, entropy = TRUE) }",
        ),
    ),
    fit(
        "SVM",
        simulated("died"),
        20_000,
        "RecipeClassifier('svm')",
        in_r(
            "e1071",
            "tune.svm(x, factor(y), cost = c(0.1, 1, 10), probability = TRUE, tunecontrol = tune.control(cross = 3))",
            slow=True,
        ),
    ),
    fit(
        "Super Learner, 500 predictors",
        simulated("died", width=500, log_odds=0.5),
        1000,
        "RecipeClassifier('super-learner', folds=10, learners=['lasso', {'method': 'forest', 'trees': 500}])",
        in_r(
            "SuperLearner",
            "SuperLearner(y, as.data.frame(x), family = binomial(), SL.library = c('SL.glmnet', 'SL.ranger'))",
            slow=True,
        ),
        small=100,
    ),
    fit(
        "20 imputations",
        with_gaps,
        20_000,
        "RecipeClassifier('logistic', imputations=20)",
        in_r("mice", "pool(with(mice(d, m = 20), glm(reformulate(colnames(x), 'died'), binomial)))", slow=True),
    ),
    Job(
        "Fit PheNorm, 584 features",
        lambda folder, rows: real("../ehr/phecap/ehr_data.csv.gz")(rows).write_csv(folder / "patients.csv"),
        10_000,
        setup="x = pl.read_csv('patients.csv').drop('patient_id', 'label', strict=False)",
        work="c2m.RecipeClassifier('phenorm', silver=['main_ICD', 'main_NLP'], utilisation='healthcare_utilization')"
        ".fit(x)",
        small=1000,
    ),
]
