"""What the lead watches: progress, time, class balance, agreement and drift."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from chart2model.metrics.calibration import two_sided_p
from chart2model.metrics.kappa import Agreement
from chart2model.metrics.metric import Metric
from chart2model.review import changes
from chart2model.review.form import CASE, NOT_A_CASE, Answer
from chart2model.review.gold import DISPUTED, REVIEWS, GoldStandard
from chart2model.review.store import Row, Store
from chart2model.review.tasks import IN_USE, LIVE

PERIODS, FEWEST_IN_PERIOD = 5, 10
DRIFT_LEVEL = 0.01  # low, since the page is looked at again and again
LOW_KAPPA, RARE_CLASS, ENOUGH_TO_JUDGE = 0.6, 0.2, 20


@dataclass(frozen=True)
class Pairs:
    title: str
    n: int
    agreement: float | None
    kappa: Metric

    @classmethod
    def of(cls, title: str, pairs: Sequence[tuple[str, str]]) -> "Pairs":
        if not pairs:
            return cls(title, 0, None, Metric(math.nan))
        both = Agreement([first for first, _ in pairs], [second for _, second in pairs])
        return cls(title, len(pairs), both.observed, both.interval())

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"kappa": self.kappa.to_dict()}


class Status:
    """Agreement is between the answers as given, before adjudication. "Cannot tell" is a class of its own."""

    def __init__(self, store: Store) -> None:
        self.gold, self.outdated = GoldStandard.of(store), changes.describe(changes.outdated(store))
        self.tasks = store.rows(f"SELECT tasks.*, stratum FROM {LIVE} WHERE {IN_USE} ORDER BY finished, tasks.id")
        self.done = [task for task in self.tasks if task["label"]]
        self.reviews = [task for task in self.done if task["kind"] in REVIEWS]
        self.item_names = store.form.names
        self.doubles = self._pairs("first", "second")

    def _pairs(self, one: str, other: str) -> list[tuple[Row, Row]]:
        firsts = {task["chart"]: task for task in self.done if task["kind"] == one}
        return [
            (firsts[task["chart"]], task) for task in self.done if task["kind"] == other and task["chart"] in firsts
        ]

    @property
    def progress(self) -> dict[str, dict[str, int]]:
        kinds = {kind: [task["label"] for task in self.tasks if task["kind"] == kind] for kind in (*REVIEWS, "key")}
        found = {kind: {"done": sum(map(bool, own)), "of": len(own)} for kind, own in kinds.items()}
        decided = sum(task["kind"] == "adjudication" for task in self.done)
        return found | {"adjudication": {"done": decided, "of": decided + self.gold.counts()[DISPUTED]}}

    @property
    def minutes(self) -> float | None:
        return _median_minutes(self.reviews)

    @cached_property
    def agreement(self) -> dict[str, Pairs]:
        compared = {
            "double": ("Blind double review", self.doubles),
            "check": ("Clinician’s check", self._pairs("first", "check")),
        }
        found = {
            key: Pairs.of(title, [(a["label"], b["label"]) for a, b in own]) for key, (title, own) in compared.items()
        }
        answers = [[Answer.model_validate_json(task["answer"]).items for task in pair] for pair in self.doubles]
        for name in self.item_names if len(self.item_names) > 1 else ():
            pairs = [(a[name], b[name]) for a, b in answers if name in a and name in b]
            found[f"item:{name}"] = Pairs.of(f"Double review: {name.replace('_', ' ')}", pairs)
        return found

    @property
    def reviewers(self) -> list[dict[str, Any]]:
        practice, found = self._pairs("key", "practice"), []
        for name in sorted({task["reviewer"] for task in self.tasks if task["reviewer"]}):
            own = [task for task in self.reviews if task["reviewer"] == name]
            tried = [key["label"] == task["label"] for key, task in practice if task["reviewer"] == name]
            in_hand = sum(task["reviewer"] == name and not task["label"] for task in self.tasks)
            pairs = [pair for pair in self.doubles if name in (pair[0]["reviewer"], pair[1]["reviewer"])]
            found.append(
                {"name": name, "in_hand": in_hand, "practice": [sum(tried), len(tried)], **self._summary(own, pairs)}
            )
        return found

    def _summary(self, tasks: Sequence[Row], pairs: Sequence[tuple[Row, Row]]) -> dict[str, Any]:
        cases = sum(task["label"] == CASE for task in tasks)
        return {
            "reviews": len(tasks),
            "minutes": _median_minutes(tasks),
            "cases": cases,
            "expected_cases": cases - sum(self._surplus(tasks)),
            "difficult": sum(task["difficult"] for task in tasks),
            "agreed": [sum(a["label"] == b["label"] for a, b in pairs), len(pairs)],
        }

    @cached_property
    def _usual_share(self) -> dict[int, float]:
        by_stratum = defaultdict(list)
        for task in self.reviews:
            by_stratum[task["stratum"]].append(task["label"] == CASE)
        return {stratum: statistics.fmean(own) for stratum, own in by_stratum.items()}

    def _surplus(self, tasks: Sequence[Row]) -> list[float]:
        """Each label, less the share of cases in its stratum: later waves draw other strata, and that is no drift."""
        return [(task["label"] == CASE) - self._usual_share[task["stratum"]] for task in tasks]

    @property
    def periods(self) -> list[dict[str, Any]]:
        """The reviews in the order in which they were finished, in equal parts."""
        count, found = min(PERIODS, len(self.reviews) // FEWEST_IN_PERIOD), []
        for places in np.array_split(np.arange(len(self.reviews)), count) if count > 1 else ():
            own = [self.reviews[place] for place in places]
            numbers = {task["id"] for task in own}
            pairs = [pair for pair in self.doubles if max(pair, key=lambda task: task["finished"])["id"] in numbers]
            found.append({"from": int(places[0]) + 1, "to": int(places[-1]) + 1, **self._summary(own, pairs)})
        return found

    @cached_property
    def drift(self) -> dict[str, float | None]:
        """P-values for a trend over time."""
        pairs = sorted(self.doubles, key=lambda pair: max(task["finished"] for task in pair))
        firsts = [task for task in self.reviews if task["kind"] == "first"]
        return {
            "cases": _trend(self._surplus(firsts)),
            "disagreement": _trend([float(a["label"] != b["label"]) for a, b in pairs]),
        }

    @property
    def warnings(self) -> list[str]:
        found, counts = [], self.gold.counts()
        if self.outdated:
            found.append(f"{self.outdated} No run uses the labels until you say what becomes of these answers.")
        labelled, rarer = counts[CASE] + counts[NOT_A_CASE], min(CASE, NOT_A_CASE, key=lambda label: counts[label])
        if labelled >= ENOUGH_TO_JUDGE and counts[rarer] < RARE_CLASS * labelled:
            found.append(
                f'Only {counts[rarer]} of {labelled} labels are "{rarer}". To train a model on more of them, '
                "set review.balance = 0.4 before the next wave."
            )
        for pairs in self.agreement.values():
            if pairs.n >= ENOUGH_TO_JUDGE / 2 and pairs.kappa.estimate < LOW_KAPPA:
                found.append(f"{pairs.title}: kappa is {pairs.kappa:.2f}. Go through the disputed charts together.")
        for name, what in (("cases", "The share of charts called cases"), ("disagreement", "Disagreement")):
            if (p := self.drift[name]) is not None and p < DRIFT_LEVEL:
                found.append(f"{what} is drifting over time. Check that the criteria are read as they were at first.")
        return found

    def to_dict(self) -> dict[str, Any]:
        return self.gold.to_dict() | {
            "progress": self.progress,
            "median_minutes": self.minutes,
            "agreement": {name: pairs.to_dict() for name, pairs in self.agreement.items()},
            "reviewers": self.reviewers,
            "periods": self.periods,
            "drift": self.drift,
            "warnings": self.warnings + self.gold.caveats(),
        }


def _median_minutes(tasks: Sequence[Row]) -> float | None:
    timed = [task["seconds"] / 60 for task in tasks if task["seconds"]]
    return statistics.median(timed) if timed else None


def _trend(values: Sequence[float]) -> float | None:
    """The two-sided test of Cochran and Armitage."""
    if len(values) < ENOUGH_TO_JUDGE or np.ptp(values) < 1e-9:
        return None
    z = np.corrcoef(np.arange(len(values)), values)[0, 1] * math.sqrt(len(values) - 1)
    return two_sided_p(z)
