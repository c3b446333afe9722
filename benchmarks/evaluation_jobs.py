"""Measuring and using a model. Both sides read the same CSV."""

import numpy as np
import polars as pl
from cohorts import cohort
from harness import Job, Peer

import chart2model as c2m

X = [f"x{number}" for number in range(10)]
READ = "d <- data.table::fread('patients.csv', data.table = FALSE); "
MEASURE = """library(rms); library(pROC); data.table::setDTthreads(1)
curve <- function(y, risk) roc(y, risk, direction = '<', quiet = TRUE)
measure <- function(y, risk) list(val.prob(risk, y, pl = FALSE), ci.auc(curve(y, risk)))
"""
FITTED = MEASURE + "fit <- glm(died ~ ., binomial, read.csv('training.csv'))"
ARRAYS = "died, days, relapsed, risk = pl.read_csv('patients.csv').to_numpy().T.copy()"


def columns(*names, **shape):
    return lambda folder, rows: cohort(rows, **shape).select(names).write_csv(folder / "patients.csv")


def tied_and_rare(folder, rows):
    cohort(rows, log_odds=-6).select("died", pl.col("risk").round(3) + 0.0005).write_csv(folder / "patients.csv")


def model_and_patients(method):
    def make(folder, rows):
        training = cohort(5000).select("died", *X)
        study = {"data": {"predictors": X}, "outcome": {"column": "died"}, "model": [{"method": method}]}
        c2m.save_model(c2m.run(study | {"validation": {"holdout": 0.2}}, data=training).model, folder / "model.json")
        training.write_csv(folder / "training.csv")
        cohort(rows).select("died", *X).write_csv(folder / "patients.csv")

    return make


def stages(folder, rows):
    random = np.random.default_rng(rows)
    chart = random.integers(40, size=rows)
    extracted = np.where(random.random(rows) < 0.85, chart, random.integers(40, size=rows))
    table = pl.DataFrame({"chart": chart, "model": extracted}).select(pl.all().cast(str) + "th stage")
    table.write_csv(folder / "patients.csv")


def totals(folder, providers):
    random = np.random.default_rng(providers)
    expected = random.gamma(3, 10, providers)
    table = {"hospital": np.arange(providers), "deaths": random.poisson(expected), "expected": expected}
    pl.DataFrame(table).write_csv(folder / "patients.csv")


def evaluation(name, make, rows, peer, outcome="died", **options):
    flags = "".join(f" --{key} {value}" for key, value in options.items())
    return Job(
        f"`evaluate`{name}",
        make,
        rows,
        command=f"evaluate patients.csv --outcome {outcome} --risk risk --json{flags}",
        work=f"c2m.evaluate('patients.csv', '{outcome}', 'risk', **{options}).to_dict()",
        peer=peer,
    )


def in_r(name, work, setup=MEASURE, **keys):
    return Peer(name, "R", READ + work, setup, **keys)


FOLLOW_UP = ("died", "days", "relapsed", "risk")
JOBS = [
    Job("`--help`", lambda *_: None, 0, command="--help"),
    Job(
        "`c_statistic`",
        columns(*FOLLOW_UP),
        1_000_000,
        setup=ARRAYS,
        work="c2m.c_statistic(died, risk)",
        peer=Peer("pROC", "R", "ci.auc(curve(d$died, d$risk))", MEASURE + READ),
    ),
    Job(
        "`c_harrell`",
        columns(*FOLLOW_UP),
        1_000_000,
        setup=ARRAYS,
        work="c2m.c_harrell(days, relapsed, risk)",
        peer=Peer("survival", "R", "concordance(Surv(d$days, d$relapsed) ~ d$risk)", "library(survival); " + READ),
    ),
    evaluation("", columns("died", "risk"), 1_000_000, in_r("rms, pROC", "measure(d$died, d$risk)")),
    evaluation(", rare and tied", tied_and_rare, 1_000_000, in_r("rms, pROC", "measure(d$died, d$risk)")),
    evaluation(
        ", a weighted sample",
        columns("died", "risk", "weight", "stratum", "patient"),
        1_000_000,
        None,
        weight="weight",
        stratum="stratum",
        id="patient",
    ),
    evaluation(
        " against other risks",
        columns("died", "risk", "old_risk"),
        1_000_000,
        in_r(
            "rms, pROC",
            "measure(d$died, d$risk); roc.test(curve(d$died, d$risk), curve(d$died, d$old_risk)); "
            "Hmisc::improveProb(d$old_risk, d$risk, d$died)",
        ),
        against="old_risk",
    ),
    evaluation(
        ", a goal, providers and dates",
        columns("died", "risk", "site", "seen", sites=500),
        1_000_000,
        None,
        goal="ppv=0.5",
        provider="site",
        date="seen",
    ),
    evaluation(
        " at 50 sites",
        columns("died", "risk", "site", sites=50),
        1_000_000,
        in_r("rms, pROC", "measure(d$died, d$risk); lapply(split(d, d$site), function(s) measure(s$died, s$risk))"),
        site="site",
    ),
    evaluation(
        ", time to event",
        columns(*FOLLOW_UP),
        500_000,
        in_r(
            "riskRegression",
            "Score(list(d$risk), Surv(days, relapsed) ~ 1, d, times = 1826); "
            "concordance(Surv(days, relapsed) ~ risk, d); coxph(Surv(days, relapsed) ~ log(-log(1 - risk)), d); "
            "concordance(Surv(days, relapsed) ~ risk, d, timewt = 'n/G2', ymax = 1826); "
            "survfit(coxph(Surv(days, relapsed) ~ rms::rcs(log(-log(1 - risk)), 3), d), se.fit = FALSE)",
            "library(survival); library(riskRegression); library(rms); data.table::setDTthreads(1)",
        ),
        outcome="relapsed",
        time="days",
        horizon=1826,
    ),
    Job(
        "`predict`, logistic",
        model_and_patients("logistic"),
        1_000_000,
        command="predict model.json patients.csv --out risks.csv",
        work="c2m.predict('model.json', 'patients.csv')",
        peer=in_r("data.table, glm", "predict(fit, d, type = 'response')", FITTED),
    ),
    Job(
        "`predict`, forest",
        model_and_patients("forest"),
        200_000,
        command="predict model.json patients.csv --out risks.csv",
        work="c2m.predict('model.json', 'patients.csv')",
        peer=Peer(
            "scikit-learn",
            "Python",
            "forest.predict_proba(pl.read_csv('patients.csv').drop('died'))",
            "import polars as pl; from sklearn.ensemble import RandomForestClassifier as Forest\n"
            "old = pl.read_csv('training.csv')\n"
            "forest = Forest(300, min_samples_leaf=5, min_samples_split=40).fit(old.drop('died'), old['died'])",
        ),
    ),
    Job(
        "`validate`",
        model_and_patients("logistic"),
        1_000_000,
        command="validate model.json patients.csv --json",
        work="c2m.validate('model.json', 'patients.csv').to_dict()",
        peer=in_r("rms, pROC", "measure(d$died, predict(fit, d, type = 'response'))", FITTED),
    ),
    Job(
        "`update`, ten folds",
        model_and_patients("logistic"),
        200_000,
        command="update model.json patients.csv --out new.json",
        work="c2m.update('model.json', 'patients.csv')",
        peer=in_r(
            "glm, rms",
            "d$lp <- predict(fit, d); fold <- seq_len(nrow(d)) %% 10; risk <- d$lp\n"
            "for (k in -1:9) for (form in c(died ~ offset(lp), died ~ . - lp, died ~ lp))\n"
            "{ new <- glm(form, binomial, d[fold != k, ])\n"
            "  if (k >= 0) risk[fold == k] <- predict(new, d[fold == k, ]) }\n"
            "measure(d$died, plogis(d$lp)); measure(d$died, plogis(risk))",
            FITTED,
            slow=True,
        ),
    ),
    Job(
        "`compare`, 40 classes",
        stages,
        1_000_000,
        command="compare patients.csv --reference chart --extracted model --json",
        work="c2m.compare('patients.csv', 'chart', 'model')",
        peer=in_r("caret", "confusionMatrix(factor(d$model), factor(d$chart))", "library(caret)"),
    ),
    Job(
        "`providers`",
        totals,
        2000,
        "providers",
        command="providers patients.csv --provider hospital --observed deaths --expected expected --json",
        work="c2m.provider_ratios('patients.csv', 'deaths', 'expected', 'hospital')",
    ),
    Job(
        "`correct`",
        lambda *_: None,
        0,
        command="correct --flagged 125/1000 --sensitivity 80/100 --specificity 190/200",
        work="c2m.correct([(125, 1000)], sensitivity=[(80, 100)], specificity=[(190, 200)])",
    ),
]
