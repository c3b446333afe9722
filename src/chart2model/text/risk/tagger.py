"""A model learned from a site's labels, and its file. Every worker loads this module, so it imports little."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chart2model.errors import DataError, ModelError
from chart2model.tables.files import write_files
from chart2model.text.risk.questions import MODELS, VALID, Question, questions
from chart2model.text.risk.tags import TIMES, WHEN_SILENT, Candidate, Reading, Tag
from chart2model.version import __version__

FORMAT, FORMAT_VERSION = "chart2model-tagger", 1
LARGEST_FILE = 20_000_000  # bytes
LARGEST_WEIGHT = 1000  # far beyond what a penalised fit can give


@dataclass(frozen=True)
class Tagger:
    """Logistic models that correct the rules. With no weights, it gives the rules' own tags."""

    trust: float  # the log odds that the rules are right, before any weight is added
    factors: tuple[str, ...]  # those that the labels covered; the others are left to the rules
    weights: dict[str, dict[str, float]]  # by model, then by feature

    def tags(self, reading: Reading) -> list[Tag]:
        """A note's tags. Each score is the probability that the site would give that tag."""
        return self.answer(questions(reading))

    def answer(self, asked: Iterable[Question]) -> list[Tag]:
        tags = []
        for question in asked:
            chances = {model: self._chance(question, model) for model in question.verdicts}
            if question.indicator is None:
                tags.append(_chosen_tag(question, chances))
            elif chances[VALID] > 0.5:
                tags += _timed_tags(question, question.indicator, chances)
        return tags

    def save(self, path: str | Path) -> None:
        document = {"format": FORMAT, "format_version": FORMAT_VERSION, "made_by": f"chart2model {__version__}"}
        write_files({Path(path): json.dumps(document | vars(self), indent=1, allow_nan=False).encode()})

    def _chance(self, question: Question, model: str) -> float:
        log_odds = self.trust if question.verdicts[model] else -self.trust
        if question.factor in self.factors:
            weights = self.weights.get(model, {})
            log_odds += sum(weights.get(feature, 0) for feature in question.features)
        return 1 / (1 + math.exp(min(-log_odds, 700)))


def _chosen_tag(question: Question, chances: dict[str, float]) -> Tag:
    value = max(chances, key=chances.__getitem__)
    score = round(chances[value] / sum(chances.values()), 3)
    if value == WHEN_SILENT[question.factor] or not question.candidates:
        return Tag(question.factor, value, None, score=score)
    best = max(question.candidates, key=lambda candidate: (candidate.times > 0, candidate.indicator == value))
    return Tag(question.factor, value, None, best.start, best.end, score)


def _timed_tags(question: Question, indicator: str, chances: dict[str, float]) -> list[Tag]:
    tags = []
    for time, bit in TIMES.items():
        if chances[time] > 0.5:
            best = _evidence(question.candidates, bit)
            score = round(chances[VALID] * chances[time], 3)
            tags.append(Tag(question.factor, indicator, time, best.start, best.end, score))
    return tags


def _evidence(candidates: list[Candidate], time: int) -> Candidate:
    return max(candidates, key=lambda candidate: (candidate.times & time, candidate.times > 0))


def load_tagger(path: str | Path) -> Tagger:
    """Opens the file that `chart2model notes train` wrote. Nothing in it is run."""
    from chart2model.tables.documents import read_json

    try:
        document = read_json(Path(path), LARGEST_FILE)
    except DataError as error:
        raise ModelError(str(error)) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelError(f"{path} is not a model for notes. Give the file that `chart2model notes train` wrote.")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"{path} has format version {version}, from a newer chart2model. "
            f"This one reads up to version {FORMAT_VERSION}. Upgrade chart2model."
        )
    trust, factors, weights = (document.get(key) for key in ("trust", "factors", "weights"))
    sound = {
        "format_version": version == FORMAT_VERSION,
        "trust": _is_weight(trust),
        "factors": isinstance(factors, list) and all(isinstance(factor, str) for factor in factors),
        "weights": isinstance(weights, dict) and set(weights) == set(MODELS) and all(map(_is_model, weights.values())),
    }
    if damaged := [key for key, is_sound in sound.items() if not is_sound]:
        raise ModelError(f'{path} is damaged at "{damaged[0]}". Copy it again, or train it again.')
    return Tagger(document["trust"], tuple(document["factors"]), document["weights"])


def _is_model(weights: Any) -> bool:
    return isinstance(weights, dict) and all(map(_is_weight, weights.values()))


def _is_weight(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < LARGEST_WEIGHT
