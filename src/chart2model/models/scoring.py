"""Applies a saved model to a new table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from chart2model.cores import sharing_cores, side_by_side
from chart2model.errors import ModelError, StudyError, counted, suggestion
from chart2model.fitting.arrays import Bools, Floats
from chart2model.models.column import Column, Columns
from chart2model.models.equation import points_of
from chart2model.models.model import Model, Reading
from chart2model.models.model_file import load_model
from chart2model.models.predictors import UNBOUNDED, Category, Number
from chart2model.models.target import Target
from chart2model.models.units import outside_range, sign_of_other_units
from chart2model.tables.files import refuse_to_overwrite
from chart2model.tables.labels import is_yes_or_no, quoted, read_labels
from chart2model.tables.numbers import holds_numbers, read_numbers
from chart2model.tables.read import Data, read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table
from chart2model.tables.write import check_format, write_table

if TYPE_CHECKING:
    from chart2model.features.for_model import Rebuilt


@dataclass(frozen=True)
class Scores:
    target: Target
    risk: Floats
    classes: Floats | None
    margin: Floats | None
    imputed: dict[str, Bools]
    outside_range: dict[str, Bools]
    columns: Columns
    points: Floats | None = None

    @property
    def remarks(self) -> list[str]:
        kinds = (
            ("was missing, and imputed,", self.imputed),
            ("lies outside the range that the model has seen", self.outside_range),
        )
        return [
            f"{name} {what} in {counted(int(rows.sum()), 'row')}."
            for what, flags in kinds
            for name, rows in flags.items()
        ]

    def to_frame(self) -> pl.DataFrame:
        """`imputed` and `outside_range` list the predictors that were so, in each row."""
        frame = pl.DataFrame(predicted_columns(self.target, self.risk))
        if self.points is not None:
            frame = frame.with_columns(points=self.points)
        if self.margin is not None:
            frame = frame.with_columns(lower=self.risk - self.margin, upper=self.risk + self.margin)
        if self.classes is not None:
            frame = frame.with_columns(pl.Series("class", self.classes, nan_to_null=True).cast(pl.Int8))
        flags = {"imputed": self.imputed, "outside_range": self.outside_range}
        return frame.with_columns(_names_raised(each, frame.height).alias(name) for name, each in flags.items())


def _names_raised(flags: dict[str, Bools], size: int) -> pl.Series:
    """For each row, the names whose flags are raised. Few rows have any, so only those are spelled out."""
    listed = pl.repeat(None, size, dtype=pl.String, eager=True)
    if not flags:
        return listed
    rows = np.flatnonzero(np.logical_or.reduce(list(flags.values())))
    names = [pl.when(pl.Series(raised[rows])).then(pl.lit(name)) for name, raised in flags.items()]
    return listed.scatter(rows, pl.select(pl.concat_str(names, separator="; ", ignore_nulls=True)).to_series())


def prediction_names(target: Target) -> list[str]:
    """`risk`; for a measurement, `prediction`; for levels, `risk_LEVEL` for each."""
    return [f"risk_{level}" for level in target.levels] or ["risk" if target.is_risk else "prediction"]


def predicted_columns(target: Target, predicted: Floats, prefix: str = "") -> list[pl.Series]:
    names, each = prediction_names(target), predicted.reshape(len(predicted), -1).T
    return [pl.Series(prefix + name, values, nan_to_null=True) for name, values in zip(names, each, strict=True)]


@sharing_cores()
def predict(
    model: Model | str | Path,
    data: Any,
    out: str | Path | None = None,
    *,
    horizon: float | None = None,
    same_units: Collection[str] = (),
    settings: ReadSettings | None = None,
    cohort: "Data | None" = None,
    tailoring: str | Path | None = None,
    engine: Literal["local", "spark"] = "local",
) -> pl.DataFrame:
    """Each row's risk, in the input's order, beside its id if the table has the study's id column.

    `data` is a table or records. A column that seems to be in other units is an error, unless named in `same_units`.
    Given `out`, it writes them to that table too.
    """
    if out is not None:
        refuse_to_overwrite(Path(out), data, model, cohort, tailoring)
        check_format(Path(out))
    model = opened(model, horizon)
    table, rebuilt = open_for(model, data, settings, cohort, tailoring, engine)
    frame = score(model, table, same_units, rebuilt).to_frame()
    frame = rebuilt.beside(frame) if rebuilt else with_ids(frame, table, model.reading.id if model.reading else None)
    if out is not None:
        refuse_to_overwrite(Path(out), *(rebuilt.built.records.files if rebuilt else ()))
        write_table(frame, Path(out))
    return frame


def opened(model: Model | str | Path, horizon: float | None = None) -> Model:
    model = model if isinstance(model, Model) else load_model(model)
    return model if horizon is None else model.at_horizon(horizon)


def horizon_remarks(model: Model) -> list[str]:
    baseline = getattr(model.parameters, "baseline", None)
    if baseline is None or baseline.horizon in baseline.times:
        return []
    return [
        f"The baseline hazard at {baseline.horizon:g} was interpolated. For an exact one, list it in other_horizons."
    ]


def with_ids(frame: pl.DataFrame, table: Table, id_column: str | None) -> pl.DataFrame:
    if not id_column or not table.has(id_column):
        return frame
    ids = table.text(id_column).alias(f"{id_column}_id" if id_column in frame.columns else id_column)
    return pl.DataFrame([ids, *frame])


def open_for(
    model: Model,
    data: Any,
    settings: ReadSettings | None,
    cohort: "Data | None",
    tailoring: str | Path | None,
    engine: Literal["local", "spark"],
    outcome: Sequence[str] = (),
    also: Sequence[str | None] = (),
) -> tuple[Table, "Rebuilt | None"]:
    """The table that holds a model's predictors, which is built if `data` is records."""
    settings, reading = settings or ReadSettings(), model.reading or Reading()
    settings = replace(
        settings, missing=(*settings.missing, *reading.missing), limits=settings.limits or reading.limits
    )
    if cohort is not None or not isinstance(data, pl.DataFrame):
        from chart2model.features.for_model import rebuild, wants_records

        if wants_records(data, cohort):
            keys: dict[str, Any] = {"tailoring": tailoring, "engine": engine, "settings": settings}
            rebuilt = rebuild(model.records, model.names, data, cohort, outcome=outcome, also=also, **keys)
            return rebuilt.table, rebuilt
    if tailoring or engine != "local":
        raise StudyError("Tailoring and engines are for records, and this is a table. Leave them out.")
    return read_table(data, settings, [*model.names, *outcome]), None


def score(model: Model, table: Table, same_units: Collection[str] = (), rebuilt: "Rebuilt | None" = None) -> Scores:
    same_units, may_be_empty = (
        ({*same_units, *rebuilt.same_units}, rebuilt.may_be_empty) if rebuilt else (same_units, set())
    )
    if absent := [name for name in model.names if not table.has(name)]:
        spare = [name for name in table.names if name not in model.names]
        listed = ", ".join(f'"{name}"' for name in absent)
        raise ModelError(
            f"{table.source} has no column {listed}, which the model needs.{suggestion(absent[0], spare)} "
            "Add or rename it."
        )

    def read(predictor: Number | Category) -> Floats:
        if isinstance(predictor, Category):
            values = _read_category(table, predictor)
        else:
            values = _read_number(table, predictor, predictor.name in same_units)
        if len(table) >= 5 and predictor.name not in may_be_empty and np.isnan(values).all():
            raise ModelError(f'{table.source}, column "{predictor.name}" is empty, and the model needs it. Fill it in.')
        if predictor.required:
            fix = "The published model does not say what stands in for it. Fill it in, or give a value under [typical]."
            table.refuse(predictor.name, pl.Series(np.isnan(values)), "a missing value", fix)
        return values

    columns = dict(zip(model.names, side_by_side(read, model.predictors, len(table)), strict=True))
    outside = {each.name: outside_range(each, columns[each.name]) for each in model.predictors if each.kind == "number"}
    imputed = {name: np.isnan(values) for name, values in columns.items() if model.parameters.beneath.method != "rule"}
    stored = {name: Column.of(values) for name, values in columns.items()}
    risk = model.risk(stored, len(table))
    return Scores(
        model.outcome,
        risk,
        model.classes(stored, risk),
        model.margin(stored, len(table)),
        _only_raised(imputed),
        _only_raised(outside),
        stored,
        points_of(model, stored, len(table)),
    )


def _only_raised(flags: dict[str, Bools]) -> dict[str, Bools]:
    return {name: rows for name, rows in flags.items() if rows.any()}


def _read_category(table: Table, predictor: Category) -> Floats:
    labels = read_labels(table, predictor.name, keep=predictor.levels)
    positions = labels.positions_in(predictor.levels)
    if (unseen := positions < 0).any():
        first = labels.levels[int(labels.codes[unseen][0])]
        table.refuse(
            predictor.name,
            pl.Series(unseen),
            f"a category that the model has not seen, such as {quoted(first)},",
            f'The model knows {", ".join(map(quoted, predictor.levels))}. Recode the cells or, if they mean "unknown", '
            "pass that label to --missing.",
        )
    return positions


def _read_number(table: Table, predictor: Number, same_units: bool) -> Floats:
    if predictor.range == UNBOUNDED and not holds_numbers(table, predictor.name):
        # In a published equation, a plain coefficient may be that of a yes-or-no item.
        labels = read_labels(table, predictor.name)
        if is_yes_or_no(labels.levels):
            return labels.positions_in(["0", "1"])
    values = read_numbers(table, predictor.name)
    if not same_units and (sign := sign_of_other_units(predictor, values)):
        raise ModelError(
            f'{table.source}, column "{predictor.name}" seems to be in other units: {sign}'
            f"{f' {predictor.unit}' if predictor.unit else ''}. Convert it. If the units are the same and these "
            f"patients really differ so much, pass --same-units {predictor.name}."
        )
    return values
