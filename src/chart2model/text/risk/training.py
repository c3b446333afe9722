"""Learns from a site's labelled notes, and measures the gain over the rules on patients left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from chart2model.cores import sharing_cores, side_by_side
from chart2model.errors import DataError, StudyError, counted
from chart2model.metrics.disclosure import FEWEST
from chart2model.metrics.metric import Metric
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.text.risk.pipeline import by_the_rules
from chart2model.text.risk.tagger import Tagger
from chart2model.text.risk.tagger_fit import Example, Lessons
from chart2model.text.risk.tags import Reading, Tag
from chart2model.text.scoring.gold import Gold, read_gold
from chart2model.text.scoring.job import as_list, is_xml, labelled_notes
from chart2model.text.scoring.keys import canonical
from chart2model.text.scoring.labels import Labelling
from chart2model.text.scoring.scores import Scores, scores_of


@dataclass(frozen=True)
class Training:
    tagger: Tagger  # fitted to all the labelled notes
    scores: Scores  # of "rules", and of "learned" on the patients that each fold left out
    folds: int
    without_candidate: int  # labels for which the rules found nothing to judge, so that no model can give them

    @property
    def gain(self) -> Metric:
        """In micro F1."""
        return self.scores.comparisons[0].difference.f1

    def to_dict(self) -> dict[str, Any]:
        f1 = {f"f1_{name}": system.overall.micro.f1.to_dict() for name, system in self.scores.systems.items()}
        return self.scores.to_dict() | {
            "metrics": f1 | {"gain": self.gain.to_dict()},
            "folds": self.folds,
            "without_candidate": self.without_candidate,
        }


def train(
    notes: "Data | Sequence[Data]",
    labels: "Data | Sequence[Data] | None" = None,
    *,
    folds: int = 10,
    seed: int = 0,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
) -> Training:
    """Learns where a site's labels differ from the rules. i2b2 XML holds its own labels. Several labellers vote."""
    sources = as_list(notes)
    if labels is None and not all(map(is_xml, sources)):
        raise StudyError("Name a table of labels with --labels, or give the notes as a folder of i2b2 XML.")
    gold = read_gold(*(sources if labels is None else as_list(labels)))
    readings = by_the_rules(labelled_notes(sources, gold, settings), list, lexicon, workers, settings)
    return learn(readings, gold, folds=folds, seed=seed)


def learn(readings: Iterable[Reading], gold: Gold, *, folds: int = 10, seed: int = 0) -> Training:
    """As `train`, from labelled notes that the rules have already read."""
    if folds < 2:
        raise StudyError("Cross-validation needs at least 2 folds.")
    examples = sorted((Example.of(reading, gold) for reading in readings), key=lambda example: example.note_id)
    ids, patient = np.unique([example.patient for example in examples], return_inverse=True)
    if len(ids) < FEWEST:
        raise DataError(
            f"The labels match the notes of {counted(len(ids), 'patient')}, and learning needs at least {FEWEST}. "
            "Check that note_id is written alike in both, or label more notes."
        )
    if not any(example.gold for example in examples):
        raise DataError("The labels hold no tags, so there is nothing to learn. Check that they are the gold files.")
    folds = min(folds, len(ids))
    fold, lessons = np.random.default_rng(seed).permutation(len(ids)) % folds, Lessons(examples, patient)
    with sharing_cores():
        # Each fold chooses its words and weights without its own patients. The last fit leaves none out.
        *taggers, tagger = side_by_side(lessons.fit, (fold != out for out in range(folds + 1)), len(lessons.example_of))
    learned = [taggers[own].answer(example.questions) for example, own in zip(examples, fold[patient], strict=True)]

    def labelling(name: str, tags: Iterable[list[Tag]]) -> Labelling:
        # A site may label only some factors, and the others are then not errors.
        keys = ([canonical(*tag[:3]) for tag in own if tag.factor in tagger.factors] for own in tags)
        return Labelling(name, {each.note_id: dict.fromkeys(own) for each, own in zip(examples, keys, strict=True)})

    used = replace(gold, notes={each.note_id: gold.notes[each.note_id] for each in examples})
    if absent := len(gold.notes) - len(examples):
        used.notices = [*gold.notices, f"The labels of {counted(absent, 'note')} were not used: the notes lack them."]
    systems = [labelling("rules", (example.by_rule for example in examples)), labelling("learned", learned)]
    return Training(tagger, scores_of(used, systems, seed=seed), folds, sum(map(_without_candidate, examples)))


def _without_candidate(example: Example) -> int:
    asked = {(question.factor, question.indicator) for question in example.questions}
    return sum(not {(factor, indicator), (factor, None)} & asked for factor, indicator, _ in example.gold)
