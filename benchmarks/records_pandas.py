"""The peer: the same sparse matrix from pandas, with categorical codes, one merge and one sort.

With --compare, it checks the matrix that chart2model wrote against the one that it wrote itself.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

WINDOWS = (-30, -365, -1825)
SUMMARIES = ("count", "last", "max")


def build(folder: Path) -> None:
    columns, path = ["patient_id", "date", "code", "value"], next((folder / "records").glob("events.*"))
    if path.suffix == ".csv":
        events = pd.read_csv(path, usecols=columns, engine="pyarrow")
    else:
        events = pd.read_parquet(
            path, columns=columns, to_pandas_kwargs={"date_as_object": False}, read_dictionary=["code"]
        )
    events = events.astype({"code": "category", "date": "datetime64[s]"})
    cohort = pd.read_csv(folder / "cohort.csv", parse_dates=["index_date"]).reset_index(names="row")
    events = events.merge(cohort, on="patient_id")
    events["day"] = (events["date"] - events["index_date"]).dt.days
    events = events.loc[events["day"].between(min(WINDOWS), 0), ["row", "code", "day", "value"]]
    events = events.sort_values(["day", "value"])
    codes, blocks, names = events["code"].cat.categories, [], []
    events["code"] = events["code"].cat.codes
    for start in WINDOWS:
        grouped = events[events["day"] >= start].groupby(["row", "code"], sort=False)["value"]
        table = grouped.agg(count="size", last="last", max="max")
        for summary in SUMMARIES:
            cells = table[summary].dropna()
            places = tuple(map(cells.index.get_level_values, (0, 1)))
            blocks.append(sparse.coo_array((cells.to_numpy(float), places), shape=(len(cohort), len(codes))))
            names += [f"{code}:{summary}:{start}..0" for code in codes]
    sparse.save_npz(folder / "pandas.npz", sparse.hstack(blocks), compressed=False)
    np.save(folder / "pandas-names.npy", names)


def compare(folder: Path) -> None:
    positions = {
        name.replace(".", "", int(name[0] == "E")): n for n, name in enumerate(np.load(folder / "pandas-names.npy"))
    }
    order = [positions[name.split(":", 2)[2]] for name in np.load(folder / "ours.npz")["names"]]
    ours, theirs = (sparse.load_npz(folder / f"{name}.npz").tocsc() for name in ("ours", "pandas"))
    assert ours.nnz == theirs.nnz and (ours != theirs[:, order]).nnz == 0
    print(f"The matrices are equal: {ours.shape[0]:,} by {ours.shape[1]:,}, with {ours.nnz:,} entries.")


if __name__ == "__main__":
    (compare if "--compare" in sys.argv else build)(Path(sys.argv[1]))
