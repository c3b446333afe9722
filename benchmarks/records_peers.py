"""What a skilled user of pandas would write. Run alone, it checks that its features equal chart2model's."""

import base64
import json
import os
import tempfile
import tomllib
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

SUMMARIES = ("count", "last", "max")


def _features():
    return tomllib.loads(Path("study.toml").read_text())["features"]


def _events_since(start):
    """With categorical codes, and one merge."""
    columns, path = ["patient_id", "date", "code", "value"], next(Path("records").glob("events.*"))
    if path.suffix == ".csv":
        events = pd.read_csv(path, usecols=columns, engine="pyarrow")
    else:
        options = {"to_pandas_kwargs": {"date_as_object": False}, "read_dictionary": ["code"]}
        events = pd.read_parquet(path, columns=columns, **options)
    events = events.astype({"code": "category", "date": "datetime64[s]"})
    cohort = pd.read_csv("cohort.csv", parse_dates=["index_date"]).reset_index(names="row")
    if cohort["patient_id"].nunique() == 1:
        events = events.set_index("date").sort_index()  # a merge would pair every row with every event
        parts = (events.loc[day + pd.Timedelta(days=start) : day] for day in cohort["index_date"])
        events = pd.concat(parts, keys=cohort["row"]).reset_index()
        events["index_date"] = cohort["index_date"].to_numpy()[events["row"]]
    else:
        events = events.merge(cohort, on="patient_id")
    events["day"] = (events["date"] - events["index_date"]).dt.days
    return events.loc[events["day"].between(start, 0), ["row", "code", "day", "value"]], cohort


def every_code():
    starts = [start for start, _ in _features()["history"]["windows"]]
    events, cohort = _events_since(min(starts))
    events = events.sort_values(["day", "value"])
    codes, blocks, names = events["code"].cat.categories, [], []
    events["code"] = events["code"].cat.codes
    for start in starts:
        grouped = events[events["day"] >= start].groupby(["row", "code"], sort=False)["value"]
        table = grouped.agg(count="size", last="last", max="max")
        for summary in SUMMARIES:
            cells = table[summary].dropna()
            places = tuple(map(cells.index.get_level_values, (0, 1)))
            blocks.append(sparse.coo_array((cells.to_numpy(float), places), shape=(len(cohort), len(codes))))
            names += [f"{code}:{summary}:{start}..0" for code in codes]
    sparse.save_npz("pandas.npz", sparse.hstack(blocks), compressed=False)
    return names


def code_lists():
    events, cohort = _events_since(-365)
    lists = [(name, code.partition(":")[2]) for name, each in _features().items() for code in each["codes"]]
    lists = pd.DataFrame(lists, columns=["feature", "code"]).astype({"feature": "category"})
    lists = lists[lists["code"].isin(events["code"].cat.categories)].astype({"code": events["code"].dtype})
    counts = events.merge(lists, on="code").groupby(["row", "feature"], observed=True).size().unstack(fill_value=0)
    counts = counts.reindex(index=cohort["row"], columns=list(_features()), fill_value=0)
    pd.concat([cohort, counts], axis=1).to_parquet("pandas.parquet")
    return counts


def read_fhir():
    """Only each resource's patient, first code, date, value and text."""
    rows = []
    for path in Path("records").glob("*.ndjson"):
        for resource in map(json.loads, path.open("rb")):
            concept = resource.get("code") or resource.get("medicationCodeableConcept")
            coding = concept["coding"][0] if concept else resource.get("class", {})
            dates = ("effectiveDateTime", "performedDateTime", "whenHandedOver", "date", "birthDate")
            date = next(filter(None, map(resource.get, dates)), None) or resource.get("period", {}).get("start")
            text = "content" in resource and base64.b64decode(resource["content"][0]["attachment"]["data"]).decode()
            patient, visit = (resource.get(key, {}).get("reference") for key in ("subject", "encounter"))
            value = resource.get("valueQuantity", {}).get("value")
            rows.append(
                (resource["id"], patient, visit, coding.get("system"), coding.get("code"), date, value, text or None)
            )
    frame = pd.DataFrame(rows, columns=["id", "patient", "visit", "system", "code", "date", "value", "text"])
    frame.assign(date=pd.to_datetime(frame["date"].str[:10])).to_parquet("pandas.parquet")


def check():
    from records_input import code_lists as write_lists
    from records_input import every_code as write_history
    from records_input import one_patient

    from chart2model import build_study_features

    for write, size in ((write_history, 5000), (one_patient, 50_000), (write_lists, 5000)):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["CHART2MODEL_CACHE"] = str(Path(folder, "cache"))
            write(Path(folder), size)
            built = build_study_features("study.toml", "ours.npz")
            if write is write_lists:
                assert np.array_equal(built.columns.to_numpy(), code_lists())
                continue
            positions = {name.replace(".", "", int(name[0] == "E")): n for n, name in enumerate(every_code())}
            order = [positions[name.split(":", 2)[2]] for name in built.sparse.names]
            ours, theirs = (sparse.load_npz(f"{name}.npz").tocsc() for name in ("ours", "pandas"))
            assert ours.nnz == theirs.nnz > 0 and (ours != theirs[:, order]).nnz == 0
    print("The features are equal.")


if __name__ == "__main__":
    check()
