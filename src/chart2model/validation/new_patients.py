"""Reads new patients as a saved model's study read its own, and scores them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from chart2model.errors import StudyError, UserError
from chart2model.fitting.arrays import Floats
from chart2model.models.admission import Admitted, DesignColumns, admit
from chart2model.models.model import Model, Reading
from chart2model.models.outcomes import OutcomeSection
from chart2model.models.scoring import Scores, horizon_remarks, open_for, score
from chart2model.models.target import Target
from chart2model.tables.labels import quoted, read_labels
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table
from chart2model.validation.topics.answers import unsampled_rows

SAMPLED_BY = ("weight", "stratum")  # as `review sample` and `review labels` write them


@dataclass(frozen=True)
class NewPatients:
    table: Table  # with the rows that have no outcome
    admitted: Admitted  # its rows have the model's predictors
    scores: Scores
    remarks: list[str]
    stratum: str | None
    every_risk: Floats | None  # for all of `table`, where some rows have no outcome and can be scored

    @property
    def unsampled(self) -> int:
        return int(unsampled_rows(self.table, self.admitted, self.stratum, self.every_risk).sum())


def new_patients(
    model: Model,
    data: Any,
    *,
    outcome: str | None = None,
    event: str | None = None,
    time: str | None = None,
    competing: Sequence[str] = (),
    censored: Sequence[str] = (),
    weight: str | None = None,
    stratum: str | None = None,
    id: str | None = None,
    finite_population: bool = False,
    same_units: Collection[str] = (),
    settings: ReadSettings | None = None,
    cohort: "Data | None" = None,
    tailoring: str | Path | None = None,
    engine: Literal["local", "spark"] = "local",
    also: Sequence[str] = (),
    every_row: bool = False,
) -> NewPatients:
    """The outcome, time, id, weight and stratum columns default to the study's own, where the table has them.

    `also` names other columns that are wanted. With `every_row`, a fault in a row that has no outcome is an error too.
    """
    target, study = model.outcome, model.reading or Reading()
    if (time or competing or censored) and not target.time:
        raise StudyError("This model is not of a time to event. Leave out --time, --competing and --censored.")
    outcome, time = outcome or target.column, time or target.time
    columns = {"id": id, "weight": weight, "stratum": stratum}
    wanted = [id, weight, stratum, *study.design_names, *also, *SAMPLED_BY]
    table, rebuilt = open_for(
        model, data, settings, cohort, tailoring, engine, [outcome, *([time] if time else [])], wanted
    )
    remarks = [*(rebuilt.remarks if rebuilt else ()), *horizon_remarks(model)]
    if (
        cohort is not None
        and not (weight or stratum)
        and all(table.has(n) and n not in model.names for n in SAMPLED_BY)
    ):
        columns |= {name: name for name in SAMPLED_BY}
        remarks.append("The cohort's weight and stratum columns were used as its sampling design.")
    for role, given in columns.items():
        if given is None and (name := getattr(study, role)):
            columns[role] = name if table.has(name) else None
            if role != "id":
                remarks.append(f'The study\'s {role} column "{name}" {"was used" if columns[role] else "is not here"}.')
    if not target.is_risk:
        if event:
            raise StudyError(f"This model's outcome is {target.type}, so it has no event. Leave out --event.")
        asked = OutcomeSection(column=outcome, type=target.type, levels=target.levels)
    elif event or competing or censored or not _coded_alike(target, table, outcome):
        event = event or ((target.event or None) if competing or censored else None)
        asked = asked_outcome(outcome, event, time, target.horizon, competing, censored)
    else:
        asked = asked_outcome(
            outcome,
            target.event,
            time,
            target.horizon,
            target.competing,
            target.censoring if target.competing else target.censored,
        )
    if target.competing and not asked.competing:
        remarks.append(
            "The model allows for competing events, and none was named here. If there are any, use --competing."
        )
    admitted = admit(table, asked, DesignColumns(**columns, finite_population=finite_population))
    scores, every_risk = score(model, admitted.table, same_units, rebuilt), None
    if admitted.has_unreviewed and target.is_risk:
        with suppress(*(() if every_row else (UserError,))):
            every_risk = score(model, table, same_units, rebuilt).risk
    rows = replace(admitted.rows, predictors={each.name: each for each in model.predictors}, columns=scores.columns)
    remarks += admitted.remarks + scores.remarks
    return NewPatients(table, replace(admitted, rows=rows), scores, remarks, columns["stratum"], every_risk)


def asked_outcome(
    column: str,
    event: str | None,
    time: str | None,
    horizon: float | None,
    competing: Sequence[str],
    censored: Sequence[str],
) -> OutcomeSection:
    if time is None and horizon is None and not competing and not censored:
        return OutcomeSection(column=column, event=event, type="binary")
    if time is None or horizon is None or not 0 < horizon < np.inf:
        raise StudyError("A time to event needs both --time, a column, and --horizon, a positive number in its units.")
    keys = {"competing": competing, "censored": censored}
    return OutcomeSection.model_validate({"column": column, "event": event, "time": time, "horizon": horizon} | keys)


def _coded_alike(target: Target, table: Table, column: str) -> bool:
    """The study's labels hold only if the new outcome is coded as the study's was: 1 may mean something else here."""
    known = [target.event, *target.competing, *target.censoring]
    if not target.event:
        return False
    unknown = read_labels(table, column).positions_in(known)
    if (unknown >= 0).any():
        problem = f"the study's outcome was {' or '.join(map(quoted, known))}, and another label is"
        fix = "Say which label is the event here, with --event" + (
            ", and any competing one, with --competing." if target.time else "."
        )
        table.refuse(column, pl.Series(unknown < 0), problem, fix)
    return not (unknown < 0).any()
