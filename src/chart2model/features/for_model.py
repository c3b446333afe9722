"""Rebuilds a saved model's features from any site's records."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.errors import DataError, ModelError, StudyError
from chart2model.features.build import build_features
from chart2model.features.cohort_table import KEYS, Listed, read_listed
from chart2model.features.definitions import VALUE_SUMMARIES, CohortRule, Definitions
from chart2model.features.engines import Engine
from chart2model.features.feature_set import FeatureSet
from chart2model.features.lacking import SURELY_SOME
from chart2model.features.outcomes import STATUS, TIME, refuse_short_follow_up
from chart2model.features.tailoring import Tailoring
from chart2model.records.opening import is_records, open_records
from chart2model.records.source import RecordSettings
from chart2model.records.store import Records
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table


@dataclass(frozen=True)
class Rebuilt:
    table: Table  # the rows whose patients are in the records
    built: FeatureSet
    same_units: set[str]  # the columns whose units need no guessing at
    may_be_empty: set[str]  # rare where the model was made, said to be absent here, or one of many

    @property
    def remarks(self) -> list[str]:
        return self.built.remarks

    def beside(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Every cohort row, with its row of `frame` if it has one."""
        known = pl.col("patient").is_not_null()
        positions = self.built.rows.select(pl.when(known).then(known.cum_sum() - 1)).to_series()
        return self.built.rows.select(KEYS).hstack(frame.select(pl.all().gather(positions)))


def wants_records(data: object, cohort: object) -> bool:
    return cohort is not None or is_records(data) or (isinstance(data, str | Path) and Path(data).is_dir())


def rebuild(
    saved: Mapping[str, Any] | None,
    names: Sequence[str],
    data: Any,
    cohort: "Data | None" = None,
    *,
    tailoring: str | Path | None = None,
    engine: Engine = "local",
    settings: ReadSettings | None = None,
    outcome: Sequence[str] = (),
    also: Sequence[str | None] = (),
) -> Rebuilt:
    """`outcome` names the columns to validate on. They and `also` come from the cohort's table if it has them.

    To predict, every row of a cohort's table is used. To validate, the study's inclusions and exclusions apply.
    """
    if saved is None:
        raise ModelError("This model was made from a table, and does not say how to build its predictors from records.")
    definitions, settings = _definitions(saved), settings or ReadSettings()
    listed = None if cohort is None else read_listed(cohort, settings, {})
    if listed is None and not definitions.cohort.entry:
        raise StudyError("This model has no entry rule. Give --cohort FILE, a table of patient_id and index_date.")
    from_records = bool(outcome) and not (listed and listed.table.has(outcome[0]))
    if from_records and definitions.outcome is None:
        raise StudyError(f'The outcome is not in the records. Give --cohort FILE, with a column "{outcome[0]}".')
    if not from_records:
        definitions = definitions.changed(outcome=None)
    if listed and not outcome:
        definitions = definitions.changed(cohort=CohortRule(entry=definitions.cohort.entry))
    local = Tailoring.for_records(data, tailoring)
    built = build_features(_opened(data, definitions, local, settings), definitions, listed, local, engine=engine)
    columns = [*built.rows.select(KEYS), *built.columns]
    if from_records and definitions.outcome:
        refuse_short_follow_up(built.rows, definitions.outcome)
        columns += [built.rows[own].alias(name) for own, name in zip((STATUS, TIME), outcome, strict=False)]
    have = {column.name for column in columns}
    others = [name for name in dict.fromkeys([*names, *outcome, *also]) if name and name not in have]
    columns += listed_columns(built, listed, others)
    unsure = {
        n for n, each in definitions.features.items() if each.summary in VALUE_SUMMARIES and each.codes and not each.per
    }
    may_be_empty = {
        name
        for name in definitions.features
        if ":" in name or local.is_absent(name) or definitions.usual.get(name, 0) * len(built) < SURELY_SOME
    }
    same_units = {*definitions.features} - (unsure - built.units_confirmed)
    return Rebuilt(as_table(built, columns, listed, settings), built, same_units, may_be_empty)


def listed_columns(built: FeatureSet, listed: Listed | None, names: Sequence[str]) -> list[pl.Series]:
    """Those of `names` that the cohort's table has."""
    return (
        [listed.column(name).gather(built.rows["order"]) for name in names if listed.table.has(name)] if listed else []
    )


def as_table(built: FeatureSet, columns: Sequence[pl.Series], listed: Listed | None, settings: ReadSettings) -> Table:
    """Without the rows whose patients are not in the records."""
    frame = pl.DataFrame(columns)
    numbers = pl.int_range(1, frame.height + 1, eager=True)
    if listed:
        numbers = listed.table.row_numbers.filter(listed.first).gather(built.rows["order"])
    digest = hashlib.sha256(frame.hash_rows().to_numpy().tobytes()).hexdigest()
    table = Table(built.records.name, frame.columns, frame, numbers, settings, sha256=digest)
    return table.filter(built.rows["patient"].is_not_null())


def _definitions(saved: Mapping[str, Any]) -> Definitions:
    try:
        definitions = Definitions.parse(saved, "The model", "records")
    except StudyError as error:
        raise ModelError(f"{error} It is damaged, or from a newer chart2model.") from None
    if any(
        each.codes_file or each.terms_file or getattr(each, "concepts", None)
        for each in definitions.selections().values()
    ):
        raise ModelError("The model is damaged: it names files, where it should list codes and terms.")
    return definitions


def _opened(data: Any, definitions: Definitions, tailoring: Tailoring, settings: ReadSettings) -> Records:
    """The study's own column names are tried first, since these may be the same site's records."""
    given = {"date_order": settings.date_order, "decimal": settings.decimal, "missing": list(settings.missing)}
    if definitions.reading and not (tailoring.data and (tailoring.data.columns or tailoring.data.names)):
        try:
            return open_records(data, tailoring.over(definitions.reading.changed(**given)))
        except DataError as error:
            if "has no column" not in str(error) and "has no table" not in str(error):
                raise
    return open_records(data, tailoring.over(RecordSettings().changed(**given)))
