"""Small records, written out in a line or two."""

from pathlib import Path

import pytest
from support import ROOT

from chart2model.study.records_features import build_study_features

EHR = ROOT.parent / "shared" / "data" / "ehr"
needs_shared = pytest.mark.skipif(not EHR.exists(), reason="../shared/data/ehr is absent")
EVENTS = "patient_id,date,system,code"
PATIENTS = "patient_id,birth_date,sex\n1,1960-03-10,F\n2,1980-01-01,M\n"
COHORT = "patient_id,index_date\n1,2020-03-10\n2,2020-03-10\n"


def write(folder, **tables):
    """Each table is CSV text, in which a semicolon and a space also end a row."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text.replace("; ", "\n"), encoding="utf-8")
    return folder


def build(folder: Path, features, events, *, listed=COHORT, study=None, patients=PATIENTS, **tables):
    study = study or {}
    document = {"features": features, **study}
    document["data"] = {"records": str(write(folder / "site", patients=patients, events=events, **tables))}
    document["data"] |= study.get("data", {})
    if listed:
        document["cohort"] = {"table": str(write(folder, cohort=listed) / "cohort.csv"), **study.get("cohort", {})}
    return build_study_features(document, with_outcome="outcome" in study)


def column(folder, feature, events, **options):
    return build(folder, {"x": feature}, events, **options).columns["x"].to_list()


def everyone(records, features, date="2300-01-01", **study):
    """The features of every patient, on one index date."""
    import polars as pl

    cohort = records.ids().select("patient_id", index_date=pl.lit(date))
    return build_study_features({"features": features, **study}, records=records, cohort=cohort)
