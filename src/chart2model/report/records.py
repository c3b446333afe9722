"""What a report says about the records, the cohort and the features. It shows no single patient."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from chart2model.features.cohort import Step
from chart2model.features.definitions import Definitions, Feature, Outcome
from chart2model.features.selections import FOREVER, Selection
from chart2model.metrics.disclosure import is_small
from chart2model.records.account import Account

MOST_LISTED = 8
THRESHOLDS = ("at_least", "above", "at_most", "below")
PER = {"upper_limit": "over the upper limit of normal", "year": "per year observed", "1000_words": "per 1,000 words"}


@dataclass(frozen=True)
class RecordsFindings:
    headline: str
    account: Account
    definitions: Definitions
    attrition: list[Step]
    remarks: list[str]
    frequent_columns: int

    def to_dict(self) -> dict[str, Any]:
        return {
            "purpose": self.definitions.purpose,
            "source": asdict(self.account),
            "attrition": [step._asdict() for step in self.attrition],
            "features": len(self.definitions.features) + self.frequent_columns,
        }

    @property
    def features(self) -> list[tuple[str, str, str, str]]:
        """Each feature's name, what it finds, when, and how that is summed up."""
        named = [
            (name, _what(each), self._when(each), _summary(each)) for name, each in self.definitions.features.items()
        ]
        return named + [
            (
                name,
                f"Every {' or '.join(each.systems)} code of at least {each.min_patients} patients",
                "; ".join(map(_days, each.windows)),
                ", ".join(each.summaries),
            )
            for name, each in self.definitions.frequent.items()
        ]

    @property
    def entry(self) -> str:
        return "; or ".join(map(_what, self.definitions.cohort.entry))

    @property
    def outcome(self) -> str:
        outcome = self.definitions.outcome
        if outcome is None:
            return "Given as labels."
        event = outcome_name(outcome)
        death = {"competes": " Death is a competing event.", "censors": " Death ends follow-up.", "counts": ""}
        if outcome.window:
            return f"Any record of {event}, on {_days(outcome.window).lower()}."
        return f"The time to {event}, censored at the end of observation.{death[outcome.death]}"

    def _when(self, feature: Feature) -> str:
        if feature.standard in ("age", "sex", "race", "ethnicity", "setting", "era", "year", "entry", "length_of_stay"):
            return "At the index date"
        days = feature.days(self.definitions.purpose)
        if feature.anchor == "stay":
            return "During the stay" + (f", widened by {_days(days).lower()}" if any(days) else "")
        return _days(days) + ("" if feature.anchor == "index" else f" from {feature.anchor}")


def shareable_steps(steps: Sequence[Step]) -> list[Step]:
    """A step that leaves out 1 to 4 rows or patients says something of them, so it is shown with its neighbour."""

    def tells(before: Step, after: Step) -> bool:
        return bool(is_small(before.patients - after.patients) or is_small(before.rows - after.rows))

    def join_last_two() -> None:
        shown[-2:] = [shown[-1]._replace(step=f"{shown[-2].step}; {shown[-1].step[0].lower()}{shown[-1].step[1:]}")]

    shown = list(steps[:2])
    for step in steps[2:]:
        shown.append(step)
        if tells(*shown[-3:-1]):
            join_last_two()
    while len(shown) > 2 and tells(*shown[-2:]):
        join_last_two()
    return shown


def outcome_name(outcome: Outcome) -> str:
    return " or ".join(filter(None, (_what(outcome), "death" * (outcome.death == "counts"))))


def _days(window: tuple[int, int]) -> str:
    start, end = (str(day).replace("-", "−") for day in window)
    if window[0] == -FOREVER:
        return "Any time" if window[1] == FOREVER else f"Up to day {end}"
    return f"From day {start}" if window[1] == FOREVER else f"Day {start}" if start == end else f"Days {start} to {end}"


def _listed(items: list[str]) -> str:
    return ", ".join(items[:MOST_LISTED]) + (
        f" and {len(items) - MOST_LISTED:,} more" if len(items) > MOST_LISTED else ""
    )


def _what(selection: Selection) -> str:
    parts = [
        str(getattr(selection, "standard", None) or "").replace("_", " ").capitalize(),
        _listed(selection.codes),
        selection.except_codes and f"except {_listed(selection.except_codes)}",
        selection.results and f"with the result {_listed(selection.results)}",
        selection.terms and f"{_listed([f'“{term}”' for term in selection.terms])} in notes ({selection.mentions})",
        (selection.measurement or selection.risk_factor)
        and f"{selection.measurement or selection.risk_factor} in notes",
        _listed(selection.indicators),
        selection.note_types and f"note types {_listed(selection.note_types)}",
        selection.sections and f"sections {_listed(selection.sections)}",
        selection.settings and f"{' or '.join(selection.settings)} care",
        *(f"{key.replace('_', ' ')} {limit:g}" for key in THRESHOLDS if (limit := getattr(selection, key)) is not None),
    ]
    return "; ".join(str(part) for part in parts if part)


def _summary(feature: Feature) -> str:
    parts = [
        "" if feature.standard else feature.summary.replace("_", " "),
        PER.get(feature.per, f"per {feature.per}") if feature.per else feature.unit and f"in {feature.unit}",
        "as log(1 + x)" * feature.log,
    ]
    return ", ".join(filter(None, parts))
