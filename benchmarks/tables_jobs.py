"""Reading and writing tables, drafting a study, opening and saving a model, and pooling results."""

import json
from functools import partial

import numpy as np
import polars as pl
from harness import Job, Peer

import chart2model as c2m
from chart2model.simulate.heart_attacks import heart_attack_table

WIDE_ROWS = 300
READER = """
from chart2model.models.predictors import read_predictor
from chart2model.tables.dates import read_dates
from chart2model.tables.labels import read_patients
from chart2model.tables.read import read_table
from chart2model.cores import sharing_cores, side_by_side
@sharing_cores()
def read(source):
    table = read_table(source, expect=["died"])
    readers = {"id": read_patients, "seen": read_dates}
    return list(side_by_side(lambda name: readers.get(name, read_predictor)(table, name), table.names, len(table)))
"""
WRITER = "from pathlib import Path; from chart2model.tables.write import write_table; t = pl.read_parquet('t.parquet')"
DATA_TABLE = "library(data.table)"


def patients(size):
    days = np.random.default_rng(1).integers(10_000, 20_000, size)
    return heart_attack_table(size, seed=1).with_columns(seen=pl.Series(days).cast(pl.Date))


def long_table(folder, size, **dialect):
    patients(size).write_csv(folder / "t.csv", **dialect)


def typed_table(folder, size):
    long_table(folder, size)
    patients(size).write_parquet(folder / "t.parquet")


def wide_table(folder, size):
    random = np.random.default_rng(2)
    draws = (lambda: random.normal(size=WIDE_ROWS).round(3), lambda: random.poisson(0.5, WIDE_ROWS))
    columns = {f"x{place}": draws[place % 2]() for place in range(size)}
    pl.DataFrame(columns | {"died": random.integers(0, 2, WIDE_ROWS)}).write_csv(folder / "t.csv")


def forest(folder, size):
    study = {
        "data": {"predictors": ["age", "sex", "systolic", "pulse"]},
        "outcome": {"column": "creatinine"},
        "model": [{"method": "forest", "trees": size}],
        "validation": {"holdout": 0.5},
    }
    c2m.save_model(c2m.run(study, data=patients(5000)).model, folder)


def sites(folder, size):
    random = np.random.default_rng(3)
    for number in range(size):
        risk = random.beta(2, 6, 300)
        table = pl.DataFrame({"risk": risk, "y": random.random(300) < risk * random.uniform(0.7, 1.3)})
        (folder / f"site{number}.json").write_text(json.dumps(c2m.evaluate(table, "y", "risk").to_dict()))


def fread(options=""):
    return Peer("R `fread`", "R", f"fread('t.csv', stringsAsFactors = TRUE{options})", DATA_TABLE)


def reading(name, make, large, source, peer, unit="rows", setup=""):
    return Job(f"Read and type {name}", make, large, unit, work=f"read({source})", setup=READER + setup, peer=peer)


def writing(name, large, suffix, peer):
    work = f"write_table(t, Path('out.{suffix}'))"
    return Job(f"Write {name}", typed_table, large, work=work, setup=WRITER, peer=peer)


METAFOR = """
sites <- lapply(Sys.glob('site*.json'), function(path) read_json(path)$metrics)
scales <- list(c_statistic = qlogis, calibration_slope = c, calibration_intercept = c, observed_to_expected = log)
for (name in names(scales)) {
  limits <- scales[[name]](sapply(sites, function(site) unlist(site[[name]][c('estimate', 'lower', 'upper')])))
  limits <- matrix(limits, 3)
  predict(rma(limits[1, ], sei = (limits[3, ] - limits[2, ]) / 3.92, test = 'knha'))
}
"""
PANDAS = "import pandas as pd; t = pd.read_csv('t.csv', parse_dates=['seen'])"

JOBS = [
    reading("a CSV file", long_table, 2_000_000, "'t.csv'", fread()),
    reading(
        "a CSV file with decimal commas and NA",
        partial(long_table, separator=";", decimal_comma=True, null_value="NA"),
        2_000_000,
        "'t.csv'",
        fread(", dec = ','"),
    ),
    reading("a wide CSV file", wide_table, 10_000, "'t.csv'", fread(), "columns"),
    reading(
        "JSON Lines",
        lambda folder, size: patients(size).write_ndjson(folder / "t.jsonl"),
        500_000,
        "'t.jsonl'",
        Peer("polars", "Python", "pl.read_ndjson('t.jsonl')", "import polars as pl"),
    ),
    reading(
        "a workbook",
        lambda folder, size: patients(size).write_excel(folder / "t.xlsx"),
        100_000,
        "'t.xlsx'",
        Peer("polars", "Python", "pl.read_excel('t.xlsx')", "import polars as pl"),
    ),
    reading("a pandas frame", long_table, 2_000_000, "t", None, setup=PANDAS),
    writing(
        "a CSV file",
        2_000_000,
        "csv",
        Peer("R `fwrite`", "R", "fwrite(t, 'out.csv')", f"{DATA_TABLE}; t <- fread('t.csv')"),
    ),
    writing(
        "a workbook",
        30_000,
        "xlsx",
        Peer("polars", "Python", "t.write_excel('out.xlsx')", "import polars as pl; t = pl.read_parquet('t.parquet')"),
    ),
    Job("`init`", long_table, 2_000_000, command="init t.csv", work="c2m.init('t.csv')"),
    Job("`init`, wide", wide_table, 10_000, "columns", command="init t.csv", work="c2m.init('t.csv')"),
    Job("`load_model`, a forest", forest, 2000, "trees", work="c2m.load_model('.')"),
    Job(
        "`save_model`, a forest",
        forest,
        2000,
        "trees",
        work="c2m.save_model(model, 'copy.json')",
        setup="model = c2m.load_model('.')",
    ),
    Job(
        "`pool`",
        sites,
        200,
        "sites",
        command="pool site0.json site1.json",
        work="c2m.pool_results(sorted(glob('site*.json'))).pooled",
        setup="from glob import glob",
        peer=Peer("R metafor", "R", METAFOR, "library(metafor); library(jsonlite)"),
    ),
]
