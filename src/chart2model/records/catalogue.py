"""Every kind of event in the records. Code lists are matched here once, and not against each event."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.cores import cached_property
from chart2model.errors import suggestion
from chart2model.records.code_lists import patterns
from chart2model.records.frames import SETTING, SETTINGS
from chart2model.records.systems import preference

NO_KINDS = np.zeros(0, np.uint32)
MOST_COMPARED = 20_000
LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True)
class Catalogue:
    kinds: pl.DataFrame  # `kind`, `unit`, `result`, and its number of `events`, `values`, `bounds` and `limits`
    codings: pl.DataFrame  # `kind`, `system`, `code` and `key`. A kind has one for each way that it was coded

    @cached_property
    def systems(self) -> list[str]:
        return self.codings["system"].unique().sort().to_list()

    @cached_property
    def visit_kinds(self) -> pl.DataFrame:
        visits = self.codings.filter(pl.col("system") == "VISIT")
        visits = visits.unique("kind", keep="last", maintain_order=True)  # a site's tailoring comes last
        setting = pl.when(pl.col("key").is_in(SETTINGS)).then("key").otherwise(pl.lit("other"))
        return visits.select("kind", setting=setting.cast(SETTING))

    @cached_property
    def _sorted(self) -> pl.DataFrame:
        return self.codings.select("kind", text=pl.col("system") + ":" + pl.col("key")).sort("text")

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        """For each code that has been asked about, the rows of `_sorted` that it matches."""
        return {}

    def look_up(self, codes: Iterable[str]) -> None:
        """Many codes at once are far quicker than one list at a time."""
        if new := [code for code in dict.fromkeys(codes) if code not in self._spans]:
            self._spans.update(zip(new, zip(*self._spans_of(patterns(new)), strict=True), strict=True))

    def _spans_of(self, wanted: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        lowest, texts = wanted["system"] + ":" + wanted["key"], self._sorted["text"]
        highest = (lowest + LAST_CHARACTER).zip_with(wanted["prefix"], lowest)
        return texts.search_sorted(lowest, "left"), texts.search_sorted(highest, "right")

    def _kinds_by_code(self, codes: Sequence[str]) -> list[NDArray[np.uint32]]:
        self.look_up(codes)
        kinds = self._sorted["kind"].to_numpy()
        return [kinds[slice(*self._spans[code])] for code in codes]

    def match(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """Each `kind` with the `position`, among some `patterns`, of one that it matches."""
        rows = pl.select(row=pl.int_ranges(*self._spans_of(wanted), dtype=pl.UInt32)).with_row_index("position")
        rows = rows.explode("row").drop_nulls()
        return rows.select("position", kind=self._sorted["kind"].gather(rows["row"])).unique(maintain_order=True)

    def kinds_of(self, codes: Sequence[str], except_codes: Sequence[str] = ()) -> pl.DataFrame:
        wanted, unwanted = (np.concatenate([NO_KINDS, *self._kinds_by_code(own)]) for own in (codes, except_codes))
        return self.kinds[np.setdiff1d(wanted, unwanted)]

    def preferred_codings(self, systems: Sequence[str] = ()) -> pl.DataFrame:
        """One coding for each kind that has one in `systems`, or for every kind."""
        codings = self.codings.filter(pl.col("system").is_in(systems)) if systems else self.codings
        return codings.sort("kind", preference(pl.col("system")), "system", "key").unique("kind", maintain_order=True)

    def near_misses(self, codes: Sequence[str]) -> str:
        """Sentences on what the records hold instead of these codes."""
        advice: list[str] = []
        for written, system, key, prefix in patterns(codes[:5]).rows():
            own = self.codings.filter(pl.col("system") == system).unique("key").sort("key")
            elsewhere = self.codings.filter((pl.col("key") == key) & (pl.col("system") != system))
            if own.is_empty():
                listed = ", ".join(self.systems[:15]) or "none"
                advice.append(
                    f"The records have no {system} codes.{suggestion(system, self.systems)} They have: {listed}."
                )
            elif not prefix and own["key"].str.starts_with(key).any():
                advice.append(f'Longer codes start with it: write "{written}*" to take them.')
            alike = own.filter(pl.col("key").str.strip_chars_start("0").str.starts_with(key.lstrip("0")[:1]))
            close = get_close_matches(key, alike["key"].head(MOST_COMPARED).to_list(), 3, 0.6)
            near = pl.concat([elsewhere.head(3), *(own.filter(pl.col("key") == each) for each in close)])
            if near.height:
                shown = dict.fromkeys(f"{a}:{b}" for a, b in near.select("system", "code").rows())
                advice.append(f"Near {written}: {', '.join(shown)}.")
        return " ".join(dict.fromkeys(advice))
