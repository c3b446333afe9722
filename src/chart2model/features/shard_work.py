"""The shard function. A local pool and Spark only decide where and when it runs."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from chart2model.features.cohort import cohort_rows
from chart2model.features.entries import Piece, write_entries
from chart2model.features.evidence import Evidence
from chart2model.features.job import Job
from chart2model.features.outcomes import outcome_columns
from chart2model.features.standard import standard
from chart2model.features.windowed import batches, finished, summarised
from chart2model.features.windows import Timeline
from chart2model.records.cache import make_whole

ENTRY_TYPES = {"row": np.int32, "col": np.int32, "data": np.float64}
OWN = "\0"  # starts the names of the columns that are not features


def work_on_shard(job: Job, staging: Path, number: int) -> None:
    make_whole(job.result(number), partial(_fill, job, number), staging)


def _fill(job: Job, number: int, folder: Path) -> None:
    shard, definitions = job.shard(number), job.definitions
    rows, steps = cohort_rows(job, shard, job.rows_of(number))
    timeline = Timeline(job, shard, rows)
    selections = {f"features.{name}": feature for name, feature in definitions.features.items()}
    evidence = Evidence(job, shard, selections, rows, batches(selections))
    summaries = {
        where: column
        for first, batch in evidence.batches.items()
        for where, column in zip(
            batch, np.split(summarised(timeline, evidence, first, selections[first]), len(batch)), strict=True
        )
    }
    keys = timeline.people.select(pl.col("^(order|patient|patient_id|index_date|site)$"))
    if definitions.outcome:
        keys = keys.hstack(outcome_columns(timeline, definitions.outcome))
    columns = {OWN + column.name: column for column in keys}
    for name, (where, feature) in zip(definitions.features, selections.items(), strict=True):
        columns[name] = (
            standard(timeline, feature) if feature.standard else finished(timeline, feature, summaries[where])
        )
    pl.DataFrame(columns).write_ipc(folder / "rows.arrow")
    for position, codes in enumerate(job.code_sets.values()):
        with ExitStack() as stack:
            files = [stack.enter_context((folder / f"{position}-{part}").open("wb")) for part in ENTRY_TYPES]
            np.save(folder / f"{position}-patients.npy", write_entries(codes, timeline, partial(_append, files)))
    (folder / "steps.json").write_text(json.dumps(steps), encoding="utf-8")


def _append(files: Sequence[IO[bytes]], piece: Piece) -> None:
    for file, array, kind in zip(files, piece, ENTRY_TYPES.values(), strict=True):
        file.write(array.astype(kind, copy=False).data)
