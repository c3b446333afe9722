"""Matches each code list against the catalogue, and settles the unit of its results."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from chart2model.errors import DataError
from chart2model.features.selections import Selection
from chart2model.features.units import Line, conversion, unit_key
from chart2model.records.catalogue import Catalogue

SAME: Line = (1.0, 0.0)


@dataclass(frozen=True)
class Match:
    kinds: pl.DataFrame  # `kind`, with the `slope` and `intercept` that put its values in `unit`
    unit: str | None  # None if the records name none
    remarks: list[str]


def match(where: str, selection: Selection, catalogue: Catalogue) -> Match:
    kinds = catalogue.kinds_of(selection.codes, selection.except_codes)
    if selection.results:
        kinds = kinds.filter(pl.col("result").is_in([result.strip().lower() for result in selection.results]))
    lines: dict[str, Line] = {}
    unit, remarks = None, []
    if selection.uses_values and kinds.height:
        remarks = _about_values(where, selection, kinds)
        # A result over its own limit has no unit. Only those that need the study's limit need the study's unit.
        needs_unit = pl.col("values") > (pl.col("limits") if selection.per == "upper_limit" else 0)
        if selection.per != "upper_limit" or selection.upper_limit:
            unit, lines = settle_unit(where, selection, kinds.filter(needs_unit), loinc_codes(kinds, catalogue))
        if converted := [own for own, line in lines.items() if line != SAME]:
            remarks.append(
                f"{where}: results in {', '.join(own or 'no unit' for own in converted)} were converted to {unit}."
            )
    return Match(with_lines(kinds, lines), unit, remarks)


def with_lines(kinds: pl.DataFrame, lines: dict[str, Line]) -> pl.DataFrame:
    own = np.array([lines.get(unit or "", SAME) for unit in kinds["unit"].to_list()], np.float64).reshape(-1, 2)
    return pl.DataFrame({"kind": kinds["kind"], "slope": own[:, 0], "intercept": own[:, 1]})


def loinc_codes(kinds: pl.DataFrame, catalogue: Catalogue) -> list[str]:
    return catalogue.codings.filter(pl.col("system") == "LOINC", pl.col("kind").is_in(kinds["kind"].implode()))[
        "key"
    ].to_list()


def _about_values(where: str, selection: Selection, kinds: pl.DataFrame) -> list[str]:
    events, values, bounds, limits = (int(kinds[name].sum()) for name in ("events", "values", "bounds", "limits"))
    remarks = []
    if selection.per == "upper_limit" and not selection.upper_limit and limits < values:
        if not limits:
            raise DataError(f"{where}: the records give no upper limit of normal for these codes. Set upper_limit.")
        remarks.append(f"{where}: results with no upper limit of normal are not used. Set upper_limit to use them.")
    if values < events:
        remarks.append(f"{where}: {'some' if values else 'all'} of the events with these codes have no number.")
    if bounds and not selection.has_threshold:
        remarks.append(f"{where}: some results are bounds, and <5 is read as 5 unless data.limits is set.")
    return remarks


def settle_unit(
    where: str, selection: Selection, kinds: pl.DataFrame, loinc: Collection[str]
) -> tuple[str | None, dict[str, Line]]:
    """The unit, which is the study's or else the commonest, and the conversion of each that occurs."""
    tally: dict[str, int] = {}
    for unit, values in kinds.select("unit", "values").rows():
        tally[unit or ""] = tally.get(unit or "", 0) + values
    named = sorted(filter(None, tally), key=lambda unit: (-tally[unit], unit))
    given = {unit_key(unit): (factor, 0.0) for unit, factor in selection.conversions.items()}
    if not named:
        return None, {"": given.get("", SAME)}
    wanted = selection.unit or named[0]
    found = {unit: given.get(unit_key(unit)) or conversion(unit, wanted, loinc) for unit in named}
    one_scale = len(set(found.values())) == 1
    if "" in tally:
        found[""] = given.get("") or (found[named[0]] if one_scale else None)
    listed = ", ".join(unit or "no unit" for unit in found)
    if unknown := [unit for unit, line in found.items() if line is None]:
        raise DataError(
            f"{where}: the records have results in these units: {listed}. Nothing says how to turn "
            f'{unknown[0] or "those with no unit"} into {wanted}. Set unit = "{wanted}" and '
            f'conversions = {{ "{unknown[0]}" = FACTOR }}, or narrow the codes.'
        )
    if not one_scale and not selection.unit and (selection.has_threshold or selection.upper_limit):
        raise DataError(f"{where}: the records have results in {listed}. Say which its limits are in, with unit.")
    return wanted, {unit: line for unit, line in found.items() if line}
