"""Scores systems against a gold standard, and against each other."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any

import numpy as np
import polars as pl

from chart2model.errors import DataError, counted
from chart2model.metrics.metric import Metric
from chart2model.text.scoring.agreement import (
    EVERY_TAG,
    INFORMATIVE,
    Agreement,
    Group,
    Measures,
    Tally,
    measures,
    ordered_groups,
)
from chart2model.text.scoring.gold import Gold
from chart2model.text.scoring.keys import CONTINUING, Key, expanded
from chart2model.text.scoring.labels import Evidence, Labelling
from chart2model.text.scoring.randomisation import SHUFFLES, p_values

FEW_PATIENTS = 20


@dataclass(frozen=True)
class SystemScore:
    overall: Agreement
    informative: Agreement  # without SMOKER unknown and FAMILY_HIST not present
    by_factor: dict[str, Agreement]
    by_indicator: dict[str, Agreement]  # such as "CAD event"
    by_time: dict[str, Agreement]
    missing_notes: int  # in the gold but not in the output: all their tags count as missed
    extra_notes: int  # not in the gold, and so not scored
    tags: Labelling  # as they were scored

    def to_dict(self) -> dict[str, Any]:
        breakdowns = {"by_factor": self.by_factor, "by_indicator": self.by_indicator, "by_time": self.by_time}
        return {
            **self.overall.to_dict(),
            "missing_notes": self.missing_notes,
            "extra_notes": self.extra_notes,
            "informative": self.informative.to_dict(),
            **{kind: {name: each.to_dict() for name, each in rows.items()} for kind, rows in breakdowns.items()},
        }


@dataclass(frozen=True)
class Comparison:
    """Of micro scores. Differences are the second system minus the first."""

    first: str
    second: str
    difference: Measures
    p: dict[str, float]
    f1_by_factor: dict[str, Metric]

    def to_dict(self) -> dict[str, Any]:
        by_factor = {factor: metric.to_dict() for factor, metric in self.f1_by_factor.items()}
        return vars(self) | {"difference": self.difference.to_dict(), "f1_by_factor": by_factor, "shuffles": SHUFFLES}


@dataclass(frozen=True)
class Scores:
    gold: Gold
    patients: int
    systems: dict[str, SystemScore]
    comparisons: list[Comparison]
    notices: list[str]
    errors: pl.DataFrame | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": len(self.gold.notes),
            "patients": self.patients,
            "systems": {name: system.to_dict() for name, system in self.systems.items()},
            "comparisons": [comparison.to_dict() for comparison in self.comparisons],
            "notices": self.notices,
        }


def scores_of(gold: Gold, systems: Sequence[Labelling], *, expand_continuing: bool = False, seed: int = 0) -> Scores:
    known = {note: patient for source in (*systems, gold) for note, patient in source.patients.items()}
    note_ids = sorted(gold.notes)  # so that the order of a file's rows changes no interval
    ids, patient = np.unique([patient_key(note, known.get(note)) for note in note_ids], return_inverse=True)
    named = zip(_distinct([system.name for system in systems]), systems, strict=True)
    scored = [_as_scored(replace(system, name=name), gold, expand_continuing) for name, system in named]
    groups = ordered_groups(set(chain.from_iterable(tags for each in (gold, *scored) for tags in each.notes.values())))
    wanted = [gold.notes[note] for note in note_ids]
    tallies = {s.name: Tally(wanted, [s.notes[note] for note in note_ids], patient, groups, seed) for s in scored}
    notices = [notice for source in (gold, *scored) for notice in source.notices]
    if unknown := len(gold.notes.keys() - known.keys()):
        notices.append(
            f"No patient is named for {counted(unknown, 'note')}, so each counts as a patient. If some share one, the "
            "intervals are too narrow: add a patient_id column, or give notes that have one."
        )
    if len(ids) < FEW_PATIENTS:
        notices.append(f"With only {counted(len(ids), 'patient')}, take the intervals as rough.")
    results = {
        tags.name: _system_score(tallies[tags.name], tags, system.notes.keys(), gold)
        for system, tags in zip(systems, scored, strict=True)
    }
    comparisons = [_comparison(first, second, tallies, seed) for first, second in combinations(tallies, 2)]
    return Scores(gold, len(ids), results, comparisons, notices)


def patient_key(note_id: str, patient_id: str | None) -> str:
    return f"patient {patient_id}" if patient_id else f"note {note_id}"


def _distinct(names: list[str]) -> list[str]:
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]


def _as_scored(system: Labelling, gold: Gold, expand_continuing: bool) -> Labelling:
    """On the gold's notes. As with the official scorer, "continuing" does not match three tags of the gold."""
    name, notices = system.name, list(system.notices)
    missing, extra = gold.notes.keys() - system.notes.keys(), system.notes.keys() - gold.notes.keys()
    if len(missing) == len(gold.notes):
        raise DataError(f"{name} has none of the gold's notes. Check that note_id is written alike in both.")
    if missing:
        notices.append(
            f"{name} lacks {counted(len(missing), 'note')} (first: {min(missing)}), whose tags count as missed."
        )
    if extra:
        notices.append(f"{name} has {counted(len(extra), 'note')} that the gold lacks, which are not scored.")
    notes: dict[str, dict[Key, Evidence | None]] = {
        note: {
            each: evidence
            for key, evidence in system.notes.get(note, {}).items()
            for each in (expanded(key) if expand_continuing or (note, key) in gold.continuing else [key])
        }
        for note in gold.notes
    }
    if unexpanded := sum(time == CONTINUING for tags in notes.values() for _, _, time in tags):
        notices.append(
            f'{name} has {counted(unexpanded, "tag")} timed "continuing", which the official scorer counts as wrong, '
            "and so does this. Pass --expand-continuing to read each as before, during and after."
        )
    return Labelling(name, notes, system.patients, notices)


def _system_score(tally: Tally, tags: Labelling, given: Set[str], gold: Gold) -> SystemScore:
    def by(kind: str) -> dict[str, Agreement]:
        return {" ".join(group[1:]): tally.agreement(group) for group in tally.place if group[0] == kind}

    return SystemScore(
        overall=tally.agreement(EVERY_TAG),
        informative=tally.agreement(INFORMATIVE),
        by_factor=by("factor"),
        by_indicator=by("indicator"),
        by_time=by("time"),
        missing_notes=len(gold.notes.keys() - given),
        extra_notes=len(given - gold.notes.keys()),
        tags=tags,
    )


def _comparison(first: str, second: str, tallies: dict[str, Tally], seed: int) -> Comparison:
    one, other = tallies[first], tallies[second]

    def difference(group: Group) -> Measures:
        return measures(other.micro(group) - one.micro(group), undefined=np.nan)

    by_factor = {group[1]: difference(group).f1 for group in one.place if group[0] == "factor"}
    p = p_values(one.by_patient(), other.by_patient(), seed)
    return Comparison(first, second, difference(EVERY_TAG), p, by_factor)
