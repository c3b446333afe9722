"""An extracted variable against an abstracted one: as classes, within a tolerance, or as a score."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from chart2model.cores import sharing_cores
from chart2model.errors import DataError, StudyError, counted
from chart2model.exports import ShownAsReport
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.resamples import assign_folds
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.assessment import rows_left_out
from chart2model.metrics.extraction import OUTSIDE, WITHIN, ClassAgreement, class_agreement
from chart2model.metrics.metric import metrics_frame
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.threshold_choice import Goal, ThresholdChoice, choose_threshold
from chart2model.models.admission import DesignColumns, id_column, read_sampling, usable_rows
from chart2model.models.scoring import with_ids
from chart2model.tables.dates import looks_like_dates, read_dates
from chart2model.tables.labels import read_outcome
from chart2model.tables.numbers import read_numbers
from chart2model.tables.read import Data, read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Origin, Table, fold
from chart2model.validation.topics.groups import MISSING, Grouping

MOST_CLASSES, FOLDS = 100, 10


@dataclass(frozen=True)
class Compared(ShownAsReport):
    overall: ClassAgreement
    subgroups: dict[str, dict[str, ClassAgreement]]
    disagreements: pl.DataFrame  # a row for each, so it is patient data
    no_reference: dict[str, int]  # rows that cannot be judged, by what was extracted
    source: Origin
    choice: ThresholdChoice | None = None
    notes: list[str] = field(default_factory=list)

    def to_frame(self) -> pl.DataFrame:
        parts = [("(all)", self.overall.metrics), *self.overall.classes.items()]
        return pl.concat(metrics_frame(metrics, value=name) for name, metrics in parts)

    def to_dict(self) -> dict[str, Any]:
        groups = {
            column: {name: each.to_dict() for name, each in own.items()} for column, own in self.subgroups.items()
        }
        rest = {"no_reference": self.no_reference, "disagreements": self.disagreements.height, "notes": self.notes}
        return self.overall.to_dict() | rest | {"subgroups": groups, "threshold": self.choice and self.choice.to_dict()}


@sharing_cores()
def compare(
    data: Data,
    reference: str,
    extracted: str,
    *,
    tolerance: float | None = None,
    score: bool = False,
    event: str | None = None,
    by: Sequence[str] = (),
    weight: str | None = None,
    stratum: str | None = None,
    id: str | None = None,
    finite_population: bool = False,
    settings: ReadSettings | None = None,
) -> Compared:
    """A missing extracted value is a class of its own, and so a miss. A row with no reference is counted, not judged.

    Dates, and numbers given a `tolerance`, agree within it, and there an empty cell means that there was nothing to
    find. With `score`, the extracted column is cut where F1 is best.

    >>> stages = pl.DataFrame({"chart": ["I", "II", "II", "II"], "model": ["I", "II", "ii", None]})
    >>> round(compare(stages, "chart", "model").overall.classes["II"]["sensitivity"].estimate, 2)
    0.67
    """
    if fold(reference) == fold(extracted) or (tolerance is not None and (score or not tolerance >= 0)):
        raise StudyError("Name two different columns, and give either a score or a tolerance of 0 or more.")
    design = DesignColumns(id=id, weight=weight, stratum=stratum, finite_population=finite_population)
    whole, choice, notes = read_table(data, settings, [reference, extracted, *by, *design.design_names]), None, []
    is_dated = not score and looks_like_dates(whole, reference)
    if score:
        outcome, values = read_outcome(whole, reference, event), read_numbers(whole, extracted)
        names, judged = [outcome.non_event or "no", outcome.event, MISSING], ~np.isnan(outcome.values)
        truth, given = np.nan_to_num(outcome.values).astype(np.intp), np.full(len(whole), 2)
    elif is_dated or tolerance is not None:
        names, truth, given = _within(whole, reference, extracted, tolerance or 0, is_dated)
        judged = np.ones(len(whole), bool)
        notes.append(
            f"Values agree within {tolerance or 0:g}{' days' * is_dated}. "
            "An empty cell means that there was none to find."
        )
    else:
        names, truth, given = _classes(whole, reference, extracted)
        judged = (np.array(names) != MISSING)[truth]
    known, (judged, left_out) = judged, usable_rows(whole, design, {"": ~judged})
    notes += rows_left_out({reason: count for reason, count in left_out.items() if reason})
    if judged.sum() < 2:
        raise DataError(f'{whole.source}, column "{reference}" has fewer than two values to compare with.')
    table = whole.filter(pl.Series(judged))
    design, remarks = design.with_patients_of(table)
    sampling, notes = read_sampling(table, design), notes + remarks
    if score:
        choice, given[judged] = _cut(truth[judged] == 1, values[judged], sampling)
        notes.append(
            "The table is at the threshold with the best F1 in these rows, which flatters it. "
            "Quote the cross-validated figures."
        )
    unjudged = {names[code]: int(count) for code, count in enumerate(np.bincount(given[~known])) if count}
    notes += [f"{counted(int((~known).sum()), 'row')} with no reference value could not be judged."] if unjudged else []
    truth, given = truth[judged], given[judged]

    def among(index: Ints) -> ClassAgreement:
        return class_agreement(names, truth[index], given[index], sampling.take(index), MISSING)

    subgroups = {
        column: {name: among(index) for name, index in Grouping.read(table, column).members()} for column in by
    }
    wrong = table.filter(pl.Series(truth != given))
    listed = pl.DataFrame(
        [
            wrong.row_numbers.alias("row"),
            wrong.text(reference).alias("reference"),
            wrong.text(extracted).alias("extracted"),
        ]
    )
    return Compared(
        among(np.arange(len(table))),
        subgroups,
        with_ids(listed, wrong, id or id_column(table)),
        unjudged,
        whole.origin,
        choice,
        notes,
    )


def _stacked(table: Table, reference: str, extracted: str) -> Table:
    """Both columns as one, so that they are read in one way."""
    name = f'{reference}" or "{extracted}'
    cells = pl.DataFrame([pl.concat([table.text(each).alias(name) for each in (reference, extracted)])])
    return replace(table, names=[name], cells=cells, row_numbers=pl.concat([table.row_numbers] * 2))


def _classes(table: Table, reference: str, extracted: str) -> tuple[list[str], Ints, Ints]:
    both = _stacked(table, reference, extracted)
    try:
        grouping = Grouping.read(both, both.names[0], MOST_CLASSES)
    except DataError as error:
        raise DataError(f"{error} For numbers give a tolerance, and for a model's score, --score.") from None
    truth, given = grouping.codes.reshape(2, -1)
    return grouping.names, truth, given


def _within(
    table: Table, reference: str, extracted: str, tolerance: float, is_dated: bool
) -> tuple[list[str], Ints, Ints]:
    both = _stacked(table, reference, extracted)
    name = both.names[0]
    true, found = (
        read_dates(both, name).cast(pl.Float64).to_numpy() if is_dated else read_numbers(both, name)
    ).reshape(2, -1)
    is_off = ~np.isnan(true) & (np.abs(found - true) > tolerance * (1 + 1e-9) + 1e-12)
    return (
        [WITHIN, OUTSIDE, MISSING],
        np.where(np.isnan(true), 2, 0),
        np.where(np.isnan(found), 2, is_off.astype(np.intp)),
    )


def _cut(truth: Bools, score: Floats, sampling: Sampling) -> tuple[ThresholdChoice, Ints]:
    known = np.flatnonzero(~np.isnan(score))
    if truth[known].all() or not truth[known].any():
        raise DataError("To choose a threshold, the rows with a score must have both reference values.")
    own = sampling.take(known)
    choice = choose_threshold(
        Predictions.of(truth[known], score[known], own), Goal("f1"), assign_folds(truth[known], own, FOLDS, 1)
    )
    return choice, np.where(np.isnan(score), 2, score >= choice.cut.threshold)
