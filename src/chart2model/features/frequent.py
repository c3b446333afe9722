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
from chart2model.records.code_lists import as_patterns, can_be_written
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

    def columns(self, name: str, patients: Array, with_results: bool) -> pl.DataFrame:
        """Each column's `name`, `number` and whether it is `of_values`, given how many patients have each code."""
        frequent = np.flatnonzero(patients >= self.definition.min_patients)
        kept = np.sort(frequent[np.argsort(-patients[frequent], kind="stable")][: self.definition.most])
        blocks = pl.DataFrame(
            {"suffix": f":{summary}:{_end(start)}..{_end(end)}", "of_values": summary in VALUE_SUMMARIES}
            for (start, end), summary in self.blocks
        ).with_row_index("block")
        every = self.codes.with_row_index()[kept].join(blocks, how="cross", maintain_order="left_right")
        return every.filter(~pl.col("of_values") | (pl.col("valued") & with_results)).select(
            "of_values",
            name=f"{name}:" + pl.col("code").str.strip_suffix("*") + pl.col("suffix"),
            number=pl.col("index") * blocks.height + pl.col("block"),
        )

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
    named = named.filter(can_be_written(pl.col("system"), pl.col("key")))
    code = pl.col("key")
    if definition.characters:
        nested = pl.col("system").str.contains("^(?:ICD|ATC)") & (code.str.len_chars() >= definition.characters)
        code = pl.when(nested).then(code.str.head(definition.characters) + "*").otherwise(code)
    named = named.select("system", code=code, written=pl.col("system") + ":" + code).unique("written").sort("written")
    codes, unwanted = named.select(code="written"), catalogue.kinds_of(definition.except_codes)
    members = catalogue.match(as_patterns(named)).join(catalogue.kinds, on="kind").join(unwanted, on="kind", how="anti")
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
