"""From records and definitions to a table of features."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.errors import DataError, StudyError, UserError
from chart2model.features.cohort import Step
from chart2model.features.cohort_table import KEYS, Listed, locate
from chart2model.features.definitions import Definitions
from chart2model.features.engines import Engine, Progress, for_each_shard
from chart2model.features.plan import plan
from chart2model.features.shard_work import OWN, work_on_shard
from chart2model.features.sparse import SparseFeatures, written_out
from chart2model.features.tailoring import Tailoring
from chart2model.records.cache import caching_in, is_whole
from chart2model.records.store import Records
from chart2model.tables.files import write_files
from chart2model.tables.staging import staging_in
from chart2model.tables.write import write_in_parts

log = logging.getLogger(__name__)

MOST_DENSE_CELLS = 200_000_000
CELLS_AT_A_TIME = 10_000_000


@dataclass(frozen=True)
class FeatureSet:
    """A row for each cohort row: in the order of the cohort's table, or else by patient and date."""

    records: Records
    definitions: Definitions
    rows: pl.DataFrame  # `patient_id`, `index_date`, any outcome; `patient` is null for one who is not in the records
    columns: pl.DataFrame  # the named features
    sparse: SparseFeatures
    attrition: list[Step]
    remarks: list[str]
    units_confirmed: set[str]

    def __len__(self) -> int:
        return self.rows.height

    @property
    def names(self) -> list[str]:
        return [*self.columns.columns, *self.sparse.names]

    def to_frame(self, also: Sequence[str] = ()) -> pl.DataFrame:
        """`patient_id`, `index_date`, `also` from `rows`, and a column for each feature."""
        return pl.concat(self._frames(also))

    def write(self, path: str | Path, also: Sequence[str] = ()) -> None:
        """In the format of the extension, for its owner only. An `.npz` file keeps the frequent codes sparse."""
        path = Path(path)
        if path.suffix.lower() != ".npz":
            write_in_parts(self._frames(also), path)
            return
        arrays = {name: _array(self.rows[name]) for name in (*KEYS, *also)}
        arrays |= {f"features/{column.name}": _array(column) for column in self.columns}
        write_files({path: partial(self.sparse.write_npz, arrays=arrays)}, private=[path])

    def _frames(self, also: Sequence[str]) -> Iterator[pl.DataFrame]:
        named, names = pl.DataFrame([*self.rows.select(*KEYS, *also), *self.columns]), self.sparse.names
        if not names:
            yield named
            return
        if len(self) * len(names) > MOST_DENSE_CELLS:
            raise UserError(
                f"{len(self):,} rows of {len(names):,} frequent-code columns are too many for a table. "
                "Write a sparse .npz file, or raise min_patients."
            )
        matrix, step = self.sparse.matrix(), max(CELLS_AT_A_TIME // len(names), 1)
        valued = self.sparse.valued
        for start in range(0, len(self), step):
            dense = written_out(matrix[start : start + step], valued)
            dense[:, self.rows["patient"].slice(start, step).is_null().to_numpy()] = np.nan
            columns = (pl.Series(name, own, nan_to_null=True) for name, own in zip(names, dense, strict=True))
            typed = [column if own else column.cast(pl.Int32) for column, own in zip(columns, valued, strict=True)]
            yield named.slice(start, step).hstack(typed)

    def with_results_named(self) -> "FeatureSet":
        """Frequent codes' results become ordinary features, since to a model a sparse matrix has 0 for each gap."""
        places = np.flatnonzero(self.sparse.valued)
        if not len(places):
            return self
        if len(self) * len(places) > MOST_DENSE_CELLS:
            raise UserError(
                f"{len(self):,} rows of {len(places):,} columns of results are too many for a model. "
                "Raise min_patients, set most, or ask for fewer windows and summaries."
            )
        results = self.sparse.matrix()[:, places]
        common = self.sparse.enough_patients(results, places, self.rows["patient"].fill_null(0).to_numpy())
        names = [self.sparse.names[place] for place in places[common]]
        dense = written_out(results[:, common], np.ones(len(names), bool))
        columns = [pl.Series(name, own, nan_to_null=True) for name, own in zip(names, dense, strict=True)]
        features = self.definitions.features | {name: self.sparse.feature(name) for name in names}
        return replace(
            self,
            definitions=self.definitions.changed(features=features),
            columns=pl.DataFrame([*self.columns, *columns]),
            sparse=replace(self.sparse, with_results=False),
        )


def _array(column: pl.Series) -> np.ndarray:
    return column.fill_null("").to_numpy().astype(str) if column.dtype == pl.String else column.to_numpy()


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
