"""Planning, chart review, publishing and the demo. The library finds the records cached, and a command does not."""

import json

import numpy as np
import polars as pl
from cohorts import cohort
from harness import Job, Peer

import chart2model as c2m

STUDY = """
purpose = "phenotype"
data = { records = "records" }
cohort = { entry = { codes = ["LOINC:*"] } }
features.lipase = { codes = ["LOINC:3040-3"], window = [-14, 14], summary = "max" }

[review]
strata = ["sex", "year"]
score = "lipase"
at_least = 2
terms = ["pancreatitis", "pain", "diabetes", "smoker"]
criteria = { pain.question = "Pain", enzymes.question = "Lipase", imaging.question = "Imaging" }
"""
ITEMS = ("pain", "enzymes", "imaging")
CACHED = "c2m.open_records('records')"
SIZES = "[(p, share / 100) for p in range(5, 25) for share in (5, 10, 20, 30, 40)]"
R_SIZES = "for (p in 5:24) for (share in c(5, 10, 20, 30, 40) / 100) "


def hospital(folder, patients):
    c2m.simulate_hospital(folder, patients)
    (folder / "study.toml").write_text(STUDY)


def candidates(folder, patients):
    """One result each, and no notes."""
    random, ids = np.random.default_rng(patients), pl.int_range(patients, eager=True)
    (records := folder / "records").mkdir()
    people = {"patient_id": ids, "birth_date": "1960-01-01", "sex": random.choice(["F", "M"], patients)}
    pl.DataFrame(people).write_parquet(records / "patients.parquet")
    days = pl.Series(random.integers(18300, 19300, patients)).cast(pl.Date)
    events = {"patient_id": ids, "date": days, "system": "LOINC", "code": "3040-3"}
    pl.DataFrame(events).with_columns(value=random.lognormal(4, 1, patients)).write_parquet(records / "events.parquet")
    (folder / "study.toml").write_text(STUDY)


def undrawn(folder, charts):
    hospital(folder, 4 * charts)
    (folder / "study.toml").write_text(STUDY.replace('"sex", "year"', '"sex"'))


def drawn(folder, charts):
    undrawn(folder, charts)
    c2m.sample_charts(folder / "study.toml", charts)


def answered(folder, charts):
    drawn(folder, charts)
    random, [sheet] = np.random.default_rng(charts), c2m.export_review(folder / "study.toml", folder / "answers.csv")
    rows = pl.read_csv(sheet, infer_schema=False)
    rows.with_columns(**{name: random.choice(["yes", "no"], rows.height) for name in ITEMS}).write_csv(sheet)


def annotated(folder, charts):
    drawn(folder, charts)
    path, _ = c2m.export_review(folder / "study.toml", folder / "answers.json")
    tasks = json.loads(path.read_text(encoding="utf-8"))
    for task in tasks:
        result = [{"from_name": name, "value": {"choices": ["Yes"]}} for name in ITEMS]
        for start in (40, 80, 120):
            span = {"start": start, "end": start + 20, "text": task["data"]["text"][start : start + 20] or "none"}
            result.append({"from_name": "evidence", "value": span | {"labels": ["pain"]}})
        task["annotations"] = [{"completed_by": 1 + task["data"]["record_id"].endswith("B"), "result": result}]
    path.write_text(json.dumps(tasks))


def reviewed(folder, charts):
    answered(folder, charts)
    c2m.import_review(folder / "study.toml", folder / "answers.csv")


def sampled_candidates(folder, patients):
    candidates(folder, patients)
    c2m.sample_charts(folder / "study.toml", 200)


def model(**recipe):
    def make(folder, _):
        names = [f"x{number}" for number in range(10)]
        study = {"data": {"predictors": names}, "outcome": {"column": "died"}, "model": [recipe]}
        results = c2m.run(study | {"validation": {"holdout": 0.2}}, data=cohort(5000).select("died", *names))
        c2m.save_model(results.model, folder / "model.json")

    return make


def nothing(folder, size):
    pass


def reviewing(name, make, size, unit, command, work):
    # A copy of the input lies in another folder, so the first use takes its records up anew.
    setup = "c2m.review_status('study.toml')"
    return Job(name, make, size, unit, f"review {command}", work, setup, small=size // 50)


JOBS = [
    Job(
        "`plan`, with its page",
        hospital,
        50_000,
        "patients",
        "plan study.toml --out plan.html",
        "c2m.plan_study('study.toml', 'plan.html')",
        CACHED,
    ),
    Job(
        "`sample-size` from R², 100 designs",
        nothing,
        0,
        "",
        "sample-size --parameters 24 --prevalence 0.174 --r2 0.1",
        f"[c2m.sample_size(parameters=p, prevalence=share, r2=0.1) for p, share in {SIZES}]",
        peer=Peer(
            "R `pmsampsize`",
            "R",
            setup="library(pmsampsize)",
            work=R_SIZES + "pmsampsize('b', csrsquared = 0.1, parameters = p, prevalence = share)",
        ),
    ),
    Job(
        "`sample-size` from a c-statistic",
        nothing,
        0,
        "",
        "sample-size --parameters 24 --prevalence 0.174 --c-statistic 0.8",
        "c2m.sample_size(parameters=24, prevalence=0.174, c_statistic=0.8)",
        peer=Peer(
            "R `pmsampsize`",
            "R",
            setup="library(pmsampsize)",
            work="pmsampsize('b', cstatistic = 0.8, parameters = 24, prevalence = 0.174)",
        ),
    ),
    Job(
        "`review sample`, 200 charts",
        candidates,
        500_000,
        "candidates",
        "review sample study.toml --charts 200",
        "c2m.sample_charts('study.toml', 200)",
        CACHED,
    ),
    Job(
        "`review sample`, with copies of the charts",
        undrawn,
        5000,
        "charts",
        "",
        "c2m.sample_charts('study.toml', charts)",
        f"charts = {CACHED}.ids().height // 4",
        small=100,
    ),
    reviewing(
        "`review status`",
        reviewed,
        5000,
        "charts",
        "status study.toml --json",
        "c2m.review_status('study.toml').to_dict()",
    ),
    reviewing(
        "`review labels`",
        sampled_candidates,
        500_000,
        "candidates",
        "labels study.toml --out gold.csv",
        "c2m.review_labels('study.toml', 'gold.csv')",
    ),
    reviewing(
        "`review export` for Label Studio",
        drawn,
        5000,
        "charts",
        "export study.toml --out tasks.json",
        "c2m.export_review('study.toml', 'tasks.json')",
    ),
    reviewing(
        "`review import` of a sheet",
        answered,
        5000,
        "charts",
        "import study.toml answers.csv",
        "c2m.import_review('study.toml', 'answers.csv')",
    ),
    reviewing(
        "`review import` from Label Studio",
        annotated,
        5000,
        "charts",
        "import study.toml answers.json",
        "c2m.import_review('study.toml', 'answers.json')",
    ),
    Job(
        "`publish`, 10 splines",
        model(splines={f"x{number}": 4 for number in range(10)}),
        0,
        "",
        "publish model.json --out published",
        "c2m.publish('model.json', 'published')",
    ),
    Job(
        "`publish`, a forest",
        model(method="forest"),
        0,
        "",
        "publish model.json --out published",
        "c2m.publish('model.json', 'published')",
    ),
    Job("`demo`", nothing, 0, "", "demo", "c2m.demo()"),
]
