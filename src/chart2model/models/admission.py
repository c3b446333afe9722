"""Decides which of a table's rows can be used, counts the others, and reads the outcome and the design."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from chart2model.errors import DataError, counted
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.follow_up import FollowUp
from chart2model.fitting.sampling import Sampling
from chart2model.models.document import Document
from chart2model.models.outcomes import OutcomeSection, read_any_outcome
from chart2model.models.rows import Rows
from chart2model.models.target import Target
from chart2model.tables.labels import read_groups, read_patients
from chart2model.tables.numbers import read_numbers
from chart2model.tables.table import Table

NO_OUTCOME, NOT_SAMPLED = "no outcome", "not in the sample"
NEGLIGIBLE = 1e-12  # of the largest weight: in a sum, such a row is lost to rounding
FEWEST_IDS = 20  # a column such as study_id with fewer values names trials or arms, not patients
ID_NAME = re.compile(
    r"(?i)(?:patient|pat|pt|person|subject|participant|study|record)[_ .]?(?:id|no|number)|id|mrn|pid|patient"
)


class DesignColumns(Document):
    id: str | None = None
    weight: str | None = None
    stratum: str | None = None
    finite_population: bool = False

    @property
    def design_names(self) -> list[str]:
        return [name for name in (self.id, self.weight, self.stratum) if name]

    def with_patients_of(self, table: Table) -> tuple[Self, list[str]]:
        """With no `id` given, not even "", a column such as patient_id that repeats is the patient; and a remark."""
        name = id_column(table) if self.id is None else None
        ids = table.text(name).drop_nulls() if name else pl.Series()
        if not FEWEST_IDS <= ids.n_unique() < len(ids):
            return self, []
        return self.model_copy(update={"id": name}), [
            f'The column "{name}" repeats, and was taken as the patient. If each row is a separate patient, set '
            'id = "" in the study file, or pass --id "".'
        ]


@dataclass(frozen=True)
class Admitted:
    table: Table
    kept: Bools  # of the original rows
    rows: Rows  # with no predictors yet
    left_out: dict[str, int]
    remarks: list[str]

    @property
    def has_unreviewed(self) -> bool:
        return NOT_SAMPLED in self.left_out or NO_OUTCOME in self.left_out


def admit(
    table: Table, asked: OutcomeSection, design: DesignColumns, unusable: Mapping[str, Bools] | None = None
) -> Admitted:
    """Leaves out rows with no outcome, with a weight of zero, or marked `unusable`. Each is counted once."""
    outcome = read_any_outcome(table, asked)
    unknown, placed_by = np.isnan(outcome.values), design.stratum or design.weight
    reasons = {NOT_SAMPLED: unknown & table.text(placed_by).is_null().to_numpy()} if placed_by and unknown.any() else {}
    reasons |= {NO_OUTCOME: unknown, **outcome.gaps, **(unusable or {})}
    kept, left_out = usable_rows(table, design, reasons)
    if left_out:
        table = table.filter(pl.Series(kept))
    target, values = outcome.target, outcome.values[kept]
    _refuse_one_outcome(table, target, values, left_out)
    design, remarks = design.with_patients_of(table)
    sampling = read_sampling(table, design)
    if sampling.patients < 2:
        raise DataError(f'{table.source}, column "{design.id}": every row has the same id. Name the patient id column.')
    if target.is_risk:
        follow_up = None if outcome.time is None else FollowUp.of(outcome.time[kept], values == 1, values == 2)
        admitted = Rows({}, {}, target, values == 1, sampling, follow_up=follow_up)
        _check_horizons(table, admitted)
    else:
        upper = values > min(np.median(values), values[values < values.max()].max())
        admitted = Rows({}, {}, target, values > 0 if target.levels else upper, sampling, value=values)
    return Admitted(table, kept, admitted, left_out, remarks)


def usable_rows(table: Table, design: DesignColumns, reasons: Mapping[str, Bools]) -> tuple[Bools, dict[str, int]]:
    """Those that no reason marks and that have some weight; and how many are left out for each reason."""
    if design.weight:
        weights = read_numbers(table, design.weight)
        lost = (weights > 0) & (weights < NEGLIGIBLE * np.fmax.reduce(weights))
        reasons = {**reasons, "a weight of zero": weights == 0, "a negligible weight": lost}
    kept, left_out = np.ones(len(table), dtype=bool), {}
    for reason, rows in reasons.items():
        if count := int(np.count_nonzero(rows & kept)):
            left_out[reason] = count
            kept &= ~rows
    return kept, left_out


def read_sampling(table: Table, design: DesignColumns) -> Sampling:
    weights = read_numbers(table, design.weight) if design.weight else None
    if design.weight and weights is not None:
        fix = "A sampling weight is 1 over the row's chance of being sampled."
        table.refuse(design.weight, pl.Series(np.isnan(weights) | (weights < 0)), "a missing or negative weight", fix)
    return Sampling.of(
        len(table),
        weights,
        read_groups(table, design.stratum, "stratum") if design.stratum else None,
        read_patients(table, design.id) if design.id else None,
        design.finite_population,
    )


def _refuse_one_outcome(table: Table, target: Target, values: Floats, left_out: dict[str, int]) -> None:
    events = values == 1
    usable = counted(len(table), "usable row")
    if target.is_risk and (not events.any() or (events.all() and not target.time)):
        problem = f"{'all' if events.any() else 'none'} of the {usable} had the event"
    elif not target.is_risk and len(np.unique(values)) < 2:
        problem = f"all of the {usable} have the same value"
    else:
        return
    raise DataError(
        f'{table.source}, column "{target.column}": {problem}'
        + "".join(f"; {count:,} left out for {reason}" for reason, count in left_out.items())
        + (". Rows both with and without it are needed." if target.is_risk else ". Check that it is the outcome.")
    )


def _check_horizons(table: Table, rows: Rows) -> None:
    if not rows.follow_up:
        return
    where, last = f'{table.source}, column "{rows.target.time}"', rows.follow_up.last_horizon
    if (latest := max([rows.observed.horizon, *rows.target.other_horizons])) > last:
        raise DataError(
            f"{where}: no one is followed to the horizon, {latest:g}. The last usable horizon is {last:.10g}. "
            "Choose an earlier one, and check that it is in the units of this column."
        )
    if not rows.observed.cases.any():
        raise DataError(
            f"{where}: no one has the event by the horizon, {rows.observed.horizon:g}. Choose a later one, and check "
            "that it is in the units of this column."
        )


def id_column(table: Table) -> str | None:
    """The column that, by its name, identifies the patient."""
    return next((name for name in table.names if ID_NAME.fullmatch(name)), None)
