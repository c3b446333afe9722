"""What the records show about a study's feasibility. Small counts are hidden, so all of it may be shared."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from chart2model.fitting.arrays import Floats
from chart2model.metrics.disclosure import FEWEST, hidden_rows, is_small
from chart2model.planning.settings import Level
from chart2model.planning.survey import NEAR, Survey

FEWEST_TO_COMPARE = 20
SURE = 3.5  # standard errors, since many features, sites and years are compared
NOTABLE, LARGE = 0.25, 0.5  # standardised differences
JUMP = 1.5  # in candidates from one year to the next


def graded(value: float, medium: float, high: float) -> Level:
    return "high" if value >= high else "medium" if value >= medium else "low"


def _share(flags: pl.Series) -> float | None:
    count = int(flags.sum())
    return None if is_small(count) or is_small(len(flags) - count) or not len(flags) else round(count / len(flags), 3)


def _difference(one: Floats, other: Floats) -> float:
    """Standardised, and 0 unless chance cannot explain it."""
    one, other = one[~np.isnan(one)], other[~np.isnan(other)]
    if min(len(one), len(other)) < FEWEST_TO_COMPARE or not (spread := np.concatenate([one, other]).std()):
        return 0
    apart = abs(one.mean() - other.mean()) / spread
    return float(apart) if apart >= SURE * math.sqrt(1 / len(one) + 1 / len(other)) else 0


@dataclass(frozen=True)
class Evidence:
    survey: Survey
    from_notes: int  # of the features
    features: int
    entry_systems: frozenset[str]

    @property
    def candidates(self) -> int:
        return self.survey.candidates.height

    def by(self, key: str) -> list[dict[str, Any]]:
        groups = sorted(self.survey.candidates.partition_by(key, as_dict=True).items())
        hidden = hidden_rows(np.array([[rows.height] for _, rows in groups]))
        return [
            {key: name, "candidates": None if hide else rows.height}
            | {f"with_{what}": None if hide else _share(rows[what] > 0) for what in ("notes", "labs")}
            for ((name,), rows), hide in zip(groups, hidden, strict=True)
        ]

    @cached_property
    def by_site_and_year(self) -> dict[str, dict[int, int]]:
        """Rounded down to a multiple of 5, so that no subtraction gives a small count."""
        counts = self.survey.candidates.group_by("site", "year").len().sort("site", "year")
        return {
            site: {year: n // FEWEST * FEWEST for _, year, n in own.rows()}
            for (site,), own in counts.group_by("site", maintain_order=True)
        }

    @cached_property
    def coverage(self) -> dict[str, float]:
        return {what: _rough(self.survey.candidates[what] > 0) for what in ("notes", "labs")}

    @cached_property
    def missing(self) -> dict[str, float | None]:
        return {column.name: _share(column.is_null()) for column in self.survey.features if column.null_count()}

    @cached_property
    def _measures(self) -> dict[str, Floats]:
        """What is compared between sites and years. Ranks, so that a few extreme results decide nothing."""
        found = {f"having {what}": self.survey.candidates[what] > 0 for what in ("notes", "labs")}
        for column in self.survey.features:
            if column.dtype.is_numeric() and column.name not in ("year", "observed_days"):
                found[column.name] = column.rank()
            if column.null_count():
                found[f"having {column.name}"] = column.is_not_null()
        return {name: column.cast(pl.Float64).to_numpy() for name, column in found.items()}

    @cached_property
    def site_differences(self) -> list[dict[str, Any]]:
        """For each measure, the site that stands furthest from the rest."""
        sites, found = self.survey.candidates["site"], []
        members = {site: (sites == site).to_numpy() for site in sites.unique().sort()}
        for name, values in self._measures.items():
            apart = {site: round(_difference(values[own], values[~own]), 2) for site, own in members.items()}
            site = max(apart, key=lambda each: apart[each])
            found += [{"measure": name, "site": site, "difference": apart[site]}] * (apart[site] >= NOTABLE)
        return sorted(found, key=lambda each: -each["difference"])

    @cached_property
    def breaks(self) -> list[dict[str, Any]]:
        found = [*self._coding_changes(), *self._jumps(), *self._shifts()]
        return [{"year": year, "what": what} for year, what in sorted(found)]

    def _coding_changes(self) -> list[tuple[int, str]]:
        usual = self.survey.systems.filter(pl.col("events") >= FEWEST_TO_COMPARE).sort("events", "system")
        found = []
        leading = usual.group_by("year").agg(pl.last("system")).sort("year")
        for place, ((_, old), (year, new)) in enumerate(pairwise(leading.rows()), 1):
            # A real change is for good. Sparse or shifted years swing to and fro.
            if new not in leading["system"][:place] and old not in leading["system"][place:]:
                lacking = {old, new} - self.entry_systems if self.entry_systems & {old, new} else ()
                found.append(
                    (
                        year,
                        f"Diagnoses change from mostly {old} to mostly {new}."
                        + "".join(f" The entry rule has no {system} code." for system in lacking),
                    )
                )
        return found

    def _jumps(self) -> list[tuple[int, str]]:
        counts = dict(self.survey.candidates.group_by("year").len().rows())
        whole = range(min(counts) + 1, max(counts))  # the first and last years are partial
        return [
            (year, f"Candidates {'rise' if now > then else 'fall'} sharply.")
            for (_, then), (year, now) in pairwise((year, counts.get(year, 0)) for year in whole)
            if max(now, then) >= JUMP * min(now, then) and abs(now - then) > SURE * math.sqrt(now + then)
        ]

    def _shifts(self) -> list[tuple[int, str]]:
        years, found = self.survey.candidates["year"].to_numpy(), []
        sides = {
            int(year): [(years >= year - 2) & (years < year), (years >= year) & (years < year + 2)]
            for year in np.unique(years)
        }
        for name, values in self._measures.items():
            apart = {year: _difference(values[before], values[after]) for year, (before, after) in sides.items()}
            year = max(apart, key=lambda each: apart[each])
            found += [(year, f"There is a large shift in {name}.")] * (apart[year] >= LARGE)
        return found

    def ratings(self) -> dict[str, tuple[Level | None, str]]:
        """Rules of thumb, to set beside the team's judgement."""
        rows, differences = self.survey.candidates, self.site_differences
        notes, local = float(np.median(rows["notes"])), int(rows["local"].sum()) / max(int(rows["events"].sum()), 1)
        gaps = {name: _rough(self.survey.features[name].is_null()) for name in self.missing}
        gaps |= {"notes": 1 - self.coverage["notes"]} if self.from_notes else {}
        worst = max(gaps, key=lambda name: gaps[name], default=None)
        years = sorted({each["year"] for each in self.breaks})
        found: dict[str, tuple[Level | None, str]] = {
            "no_definitive_test": (None, f"About {self.coverage['labs']:.0%} have some lab result within {NEAR} days."),
            "heterogeneity": (None, "The records name one site, or none."),
            "obscurity": (graded(notes, 15, 50), f"Notes within {NEAR} days, for the median candidate: {notes:g}."),
            "imprecision": (
                graded(gaps[worst], 0.2, 0.5) if worst else "low",
                f"Most often missing: {worst}, in about {gaps[worst]:.0%}." if worst else "No feature is ever missing.",
            ),
            "irregularity": (graded(local, 0.05, 0.25), f"{local:.0%} of nearby events have no standard code."),
            "instability": (
                graded(len(years), 1, 3),
                f"Breaks in {', '.join(map(str, years))}." if years else "No break was found.",
            ),
        }
        if rows["site"].n_unique() > 1:
            top = differences[0] if differences else {"difference": 0}
            text = f"Sites differ most in {top['measure']}." if differences else "No clear difference between sites."
            found["heterogeneity"] = graded(top["difference"], NOTABLE, LARGE), text
        if self.features:
            level = graded(self.from_notes / self.features, 1e-9, 0.75)
            found["lack_of_structure"] = (
                level,
                f"Features that come from notes: {self.from_notes:,} of {self.features:,}.",
            )
        return found

    def to_dict(self) -> dict[str, Any]:
        return {
            "candidates": self.candidates,
            "by_site": self.by("site"),
            "by_year": self.by("year"),
            "by_site_and_year": self.by_site_and_year,
            "coverage": self.coverage,
            "missing": self.missing,
            "breaks": self.breaks,
            "site_differences": self.site_differences,
            "missed_codes": self.survey.missed_codes.to_dicts(),
        }


def _rough(flags: pl.Series) -> float:
    """To the nearest quarter, where the exact share would show a small count."""
    exact = _share(flags)
    return round(4 * int(flags.sum()) / len(flags)) / 4 if exact is None else round(exact, 2)
