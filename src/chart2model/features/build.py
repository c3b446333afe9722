"""From records and definitions to a table of features."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.errors import DataError, StudyError
from chart2model.features.cohort import Step
from chart2model.features.cohort_table import Listed, locate
from chart2model.features.definitions import Definitions
from chart2model.features.engines import Engine, Progress, for_each_shard
from chart2model.features.feature_set import FeatureSet
from chart2model.features.plan import plan
from chart2model.features.shard_work import OWN, work_on_shard
from chart2model.features.sparse import SparseFeatures
from chart2model.features.tailoring import Tailoring
from chart2model.records.cache import caching_in, is_whole
from chart2model.records.store import Records
from chart2model.tables.staging import staging_in

log = logging.getLogger(__name__)


def build_features(
    records: Records,
    definitions: Definitions,
    listed: Listed | None = None,
    tailoring: Tailoring | None = None,
    *,
    engine: Engine = "local",
    workers: int | None = None,
    progress: Progress | None = None,
) -> FeatureSet:
    """A job that was interrupted goes on from the shards that it had finished."""
    if listed is None and not definitions.cohort.entry:
        raise StudyError(
            "Nothing says who is in the cohort. Give a table of patient_id and index_date, or an entry rule."
        )
    given, remarks = locate(listed, records) if listed else (None, [])
    settled = plan(records, definitions, given, tailoring or Tailoring())
    for remark in (remarks := remarks + settled.remarks):
        log.warning("%s", remark)
    job = settled.job
    numbers = range(records.shard_count) if given is None else (given["patient"] // job.shard_size).unique().sort()
    folders = [job.result(number) for number in numbers]
    with caching_in(job.results), staging_in(job.results) as staging:
        unfinished = [number for number, folder in zip(numbers, folders, strict=True) if not is_whole(folder)]
        for_each_shard(partial(work_on_shard, job, staging), unfinished, engine, workers, progress)
        attrition = _attrition(records, listed, given, folders)
        parts = [pl.read_ipc((folder / "rows.arrow").read_bytes()) for folder in folders]
    table = pl.concat(parts).with_row_index(OWN + "made")
    if listed and given is not None:
        table = _in_listed_order(table, listed, given)
    places = np.argsort(table[OWN + "made"].fill_null(table.height).to_numpy()).astype(np.int32)
    by_shard = np.split(places, np.cumsum([part.height for part in parts]))[:-1]
    return FeatureSet(
        records,
        settled.definitions,
        pl.DataFrame(column.alias(column.name[1:]) for column in table if column.name.startswith(OWN)).drop("made"),
        pl.DataFrame([table[name] for name in definitions.features]),
        SparseFeatures(job.code_sets, folders, by_shard, table.height),
        attrition,
        remarks,
        settled.units_confirmed,
    )


def _in_listed_order(table: pl.DataFrame, listed: Listed, given: pl.DataFrame) -> pl.DataFrame:
    """With the ids that the table gives. A row whose patient is not in the records stays, and has no features."""
    order = OWN + "order"
    unknown = pl.DataFrame({order: np.setdiff1d(np.arange(listed.keys.height, dtype=np.uint32), given["order"])})
    table = pl.concat([table, unknown], how="diagonal").sort(order)
    return table.with_columns(column.gather(table[order]).alias(OWN + column.name) for column in listed.keys)


def _attrition(records: Records, listed: Listed | None, given: pl.DataFrame | None, folders: list[Path]) -> list[Step]:
    steps = [Step("Patients in the records", records.counts["patients"], records.counts["patients"])]
    if listed and given is not None:
        steps = [Step.of(f"Listed in {listed.table.source}", listed.all_keys, "patient_id")]
        steps += [Step.of("Without repeats", listed.keys, "patient_id")] if listed.repeats else []
        steps.append(Step.of("In the records", given))
    for own in zip(*(json.loads((folder / "steps.json").read_bytes()) for folder in folders), strict=True):
        steps.append(Step(own[0][0], sum(step[1] for step in own), sum(step[2] for step in own)))
    if emptied := next((step for step in steps if not step.rows), None):
        raise DataError(
            f'Nobody is left in the cohort after the step "{emptied.step}". Loosen it.\n{attrition_text(steps)}'
        )
    return steps


def attrition_text(steps: Sequence[Step]) -> str:
    width = max(len(step.step) for step in steps)
    lines = [f"{step.step:{width}}  {step.rows:11,}  {step.patients:11,}" for step in steps]
    return "\n".join([f"{'':{width}}  {'Rows':>11}  {'Patients':>11}", *lines])
