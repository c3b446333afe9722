"""Every frequent code in a set of windows, and the columns that each makes."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from chart2model.errors import DataError
from chart2model.features.definitions import VALUE_SUMMARIES, Feature, FrequentCodes
from chart2model.features.matching import settle_unit, with_lines
from chart2model.features.selections import FOREVER, Selection
from chart2model.features.summaries import Array
from chart2model.records.catalogue import Catalogue
from chart2model.records.systems import system_name


@dataclass(frozen=True)
class CodeSet:
    """The codes that may prove frequent. Entries are numbered as if all did, by code and then by window and summary."""

    definition: FrequentCodes
    codes: pl.DataFrame  # `code`, its `unit`, and whether it is `valued`
    members: pl.DataFrame  # `position` in `codes`, `kind`, `slope` and `intercept`
    remarks: list[str]

    @property
    def blocks(self) -> list[tuple[tuple[int, int], str]]:
        return list(product(dict.fromkeys(self.definition.windows), dict.fromkeys(self.definition.summaries)))

    def columns(self, name: str, patients: Array, with_results: bool) -> dict[str, int]:
        """The name and the number of each column that is kept, given how many patients have each code."""
        frequent = np.flatnonzero(patients >= self.definition.min_patients)
        kept = np.sort(frequent[np.argsort(-patients[frequent], kind="stable")][: self.definition.most])
        blocks = [(summary, f"{summary}:{_end(start)}..{_end(end)}") for (start, end), summary in self.blocks]
        return {
            f"{name}:{code.replace('*', '')}:{suffix}": int(position) * len(blocks) + number
            for position, (code, _, valued) in zip(kept, self.codes[kept].rows(), strict=True)
            for number, (summary, suffix) in enumerate(blocks)
            if (valued and with_results) or summary not in VALUE_SUMMARIES
        }

    def feature(self, number: int) -> Feature:
        """One column as an ordinary feature."""
        position, block = divmod(number, len(self.blocks))
        (code, unit, _), (window, summary) = self.codes.row(position), self.blocks[block]
        valued = {"unit": unit} if summary in VALUE_SUMMARIES else {}
        shared = {"except_codes": self.definition.except_codes, "descendants": False}
        return Feature.model_validate({"codes": [code], "window": window, "summary": summary, **shared, **valued})


def _end(days: int) -> str:
    return "" if abs(days) == FOREVER else str(days)


def code_set(where: str, definition: FrequentCodes, catalogue: Catalogue) -> CodeSet:
    named = catalogue.preferred_codings(list(map(system_name, definition.systems)))
    named = named.filter(~pl.col("key").str.contains("*", literal=True), pl.col("key") != "", pl.col("system") != "")
    code = pl.col("key")
    if definition.characters:
        nested = pl.col("system").str.contains("^(?:ICD|ATC)") & (code.str.len_chars() >= definition.characters)
        code = pl.when(nested).then(code.str.head(definition.characters) + "*").otherwise(code)
    codes = named.select(code=pl.col("system") + ":" + code).unique().sort("code")
    members = catalogue.match(codes["code"].to_list()).join(catalogue.kinds, on="kind")
    members = members.join(catalogue.match(definition.except_codes), on="kind", how="anti")
    members = members.filter(pl.sum("events").over("position") >= definition.min_patients).sort("position", "kind")
    codes = codes[members["position"].unique().sort()]
    members = members.with_columns(position=pl.col("position").rank("dense") - 1, slope=1.0, intercept=0.0)
    valued = (
        members.filter(pl.col("values") > 0) if set(definition.summaries) & set(VALUE_SUMMARIES) else members.clear()
    )
    units: dict[int, str | None] = dict(valued.select("position", "unit").rows())
    mixed, lines = [], []
    for (position,), kinds in valued.filter(pl.col("unit").n_unique().over("position") > 1).group_by("position"):
        system, _, key = codes["code"][position].partition(":")
        try:
            units[position], own = settle_unit(where, Selection(), kinds, [key] if system == "LOINC" else [])
            lines.append(with_lines(kinds, own).with_columns(position=pl.lit(position, pl.UInt32)))
        except DataError:
            del units[position]
            mixed.append(position)
    members = members.select("position", "kind", "slope", "intercept")
    members = members.update(pl.concat(lines), on=["position", "kind"]) if lines else members
    positions = range(codes.height)
    codes = codes.with_columns(
        unit=pl.Series([units.get(n) for n in positions], dtype=pl.String),
        valued=pl.Series([n in units for n in positions], dtype=pl.Boolean),
    )
    remarks = [
        f"{where}: {len(mixed)} of the codes have results in units that cannot be converted, and are only counted."
    ]
    return CodeSet(definition, codes, members, remarks if mixed else [])
