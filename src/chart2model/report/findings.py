"""Everything that a study found, ready to be shown or saved."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from chart2model.cores import cached_property
from chart2model.metrics.assessment import Topic, rows_left_out
from chart2model.metrics.metric import Metric
from chart2model.models.admission import NOT_SAMPLED
from chart2model.models.choice import Comparison
from chart2model.models.column import is_sparse
from chart2model.models.explanation import Explanation
from chart2model.models.leakage import leaks
from chart2model.models.rows import Rows
from chart2model.planning.adequacy import too_small
from chart2model.report import verdict
from chart2model.report.baseline import Characteristic, characteristics
from chart2model.report.instability import Instability
from chart2model.report.provenance import versions
from chart2model.report.topics.decisions import verdict_sentences
from chart2model.tables.table import Origin
from chart2model.validation.internal import Validated, flattered_by_bootstrap
from chart2model.validation.topics.decisions import Decision

if TYPE_CHECKING:
    from chart2model.report.records import RecordsFindings

RESULTS_VERSION = 1
EVENTS_PER_PARAMETER = 10
MUCH_MISSING = 0.05
MOST_DESCRIBED = 40
BASIS = {
    "bootstrap": "After correcting for optimism",
    "cross-validation": "In cross-validation",
    "split-sample": "In the held-out patients",
    "labels-unused": "Against labels that the model never saw",
}


@dataclass(frozen=True)
class Findings:
    title: str
    source: Origin
    seed: int
    rows: Rows
    left_out: dict[str, int]
    models: dict[str, Validated]
    explanations: dict[str, Explanation]
    procedure: Validated  # the only model or, with several, the choice among them
    remarks: list[str]
    comparison: Comparison | None = None
    records: "RecordsFindings | None" = None
    topics: Sequence[Topic] = ()

    @property
    def decision(self) -> Decision | None:
        return next((topic for topic in self.topics if isinstance(topic, Decision)), None)

    @property
    def chosen(self) -> str:
        return self.procedure.fitted.name

    @property
    def explanation(self) -> Explanation:
        return self.explanations[self.chosen]

    @property
    def performance(self) -> dict[str, Metric]:
        """The honest estimate for the whole procedure, the choice of model included."""
        return self.procedure.validation.performance.metrics

    @property
    def rows_read(self) -> int:
        return len(self.rows) + sum(self.left_out.values())

    @property
    def sites(self) -> int:
        return 0 if self.rows.site is None else len(np.unique(self.rows.site))

    @cached_property
    def parameters(self) -> int:
        return self.models[self.chosen].recipe.parameters_considered(self.rows)

    @cached_property
    def baseline(self) -> list[Characteristic]:
        """Of every predictor but the sparse ones, and of those too if the model leans on them."""
        rows, leading = self.rows, list(self.explanation.importance)[:MOST_DESCRIBED]
        return characteristics(rows, [n for n in rows.predictors if not is_sparse(rows.columns, n) or n in leading])

    @property
    def baseline_shown(self) -> list[Characteristic]:
        if len(self.baseline) <= MOST_DESCRIBED:
            return self.baseline
        leading = [*self.explanation.importance, *self.explanation.model.names][:MOST_DESCRIBED]
        return [each for each in self.baseline if each.predictor.name in leading]

    @property
    def events(self) -> int | None:
        return int(self.rows.outcome.sum()) if self.rows.target.is_risk else None

    @property
    def counted_patients(self) -> str:
        """What `Rows.information` counts."""
        kinds = {"continuous": "patients", "time-to-event": "events", "ordinal": "patients outside the commonest level"}
        return kinds.get(self.rows.target.type, "patients with the rarer outcome")

    @cached_property
    def leaks(self) -> list[str]:
        return leaks(self.rows, [each.predictor.name for each in self.baseline])

    @cached_property
    def alarms(self) -> list[str]:
        """What makes the headline untrustworthy. It comes before everything else."""
        found, silver = [], {name for model in self.models.values() for name in getattr(model.recipe, "silver", ())}
        if leaking := [name for name in self.leaks if name not in silver]:
            listed = ", ".join(leaking[:5]) + (f" and {len(leaking) - 5} more" if len(leaking) > 5 else "")
            found.append(
                f"Possible leakage: {listed}, alone, almost gives the outcome away. If that is because it follows "
                "from the outcome, or is recorded after it, the performance below is false. Take it out of the "
                "predictors."
            )
        recipe = self.models[self.chosen].recipe
        memorises = recipe.opacity > 1 or self.parameters > self.rows.information
        if self.procedure.validation.method == "bootstrap" and memorises and flattered_by_bootstrap(recipe, self.rows):
            found.append(
                "The bootstrap flatters a model that can memorise its rows, as this one can, so the performance below "
                "is too high. Remove bootstrap from [validation], and it will be cross-validated."
            )
        return found

    @property
    def events_per_parameter(self) -> float:
        return self.rows.information / max(self.parameters, 1)

    @cached_property
    def summary(self) -> list[str]:
        validation = self.procedure.validation
        return [
            verdict.who(self.procedure.apparent, self.rows.target.title),
            *([self.explanation.rule.summary] if self.explanation.rule else []),
            *([f'Of {len(self.models)} models, "{self.chosen}" was kept.'] if self.comparison else []),
            *verdict.how_good(validation.performance, BASIS[validation.method]),
            *(verdict_sentences(self.decision) if self.decision else ()),
        ]

    @cached_property
    def worries(self) -> list[str]:
        validation = self.procedure.validation
        found = self.remarks + verdict.worries(validation.performance) + self.explanation.concerns
        found += self.records.remarks if self.records else []
        recipe = self.models[self.chosen].recipe
        if not self.explanation.model.predictors:
            found.append("No predictor was kept, so the model gives everyone the same prediction.")
        if self.events_per_parameter < EVENTS_PER_PARAMETER and recipe.uses_labels and not recipe.flexible:
            found.append(
                f"There are only {self.events_per_parameter:.1f} {self.counted_patients} for each candidate "
                "parameter, so the model is likely to be overfitted. Use fewer predictors, or more patients."
            )
        elif recipe.uses_labels and not recipe.flexible:
            found += too_small(self.rows, self.parameters, self.performance)
        found += [each for topic in self.topics for each in topic.worries]
        used = [each for each in self.baseline if each.predictor.name in self.explanation.model.names]
        gappy = [
            each for each in used if each.missing > MUCH_MISSING * len(self.rows) and each.missing_shown == each.missing
        ]
        if gappy and not self.explanation.rule:
            shares = ", ".join(f"{each.predictor.name} ({each.missing / len(self.rows):.0%})" for each in gappy)
            remedy = "One typical value stands in for every gap."
            if getattr(recipe, "imputations", None):
                remedy = "Multiple imputation assumes that the other columns explain why they are missing."
            elif hasattr(recipe, "imputations"):
                remedy += " That can distort effects and their intervals: consider imputations = 20."
            found.append(f"Many values were missing, and imputed, for {shares}. {remedy}")
        if rare := [each.predictor.name for each in used if each.has_rare_level]:
            found.append(
                f"A category of {', '.join(rare)} has fewer than five patients. Its effect is unreliable, and "
                "says something about them. Merge it with another before sharing the model or this report."
            )
        found += rows_left_out({reason: count for reason, count in self.left_out.items() if reason != NOT_SAMPLED})
        return [
            *found,
            *validation.remarks,
            "The model has been validated only on the data that it came from. Test it on patients from another "
            "place or time before it guides care.",
        ]

    @cached_property
    def instability(self) -> Instability | None:
        drift = self.procedure.validation.drift
        return None if drift is None else Instability.of(self.rows, self.procedure.fitted.predicted(self.rows), drift)

    def provenance(self) -> dict[str, Any]:
        return {"data": asdict(self.source), "seed": self.seed, "versions": versions()}

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`. Like the report, it shows no single patient."""
        validation = self.procedure.validation
        return {
            "format": "chart2model-results",
            "format_version": RESULTS_VERSION,
            "title": self.title,
            "n": len(self.rows),
            "outcome": self.rows.target.model_dump(mode="json", exclude_defaults=True)
            | {"type": self.rows.target.type},
            "events": self.events,
            "patients": self.rows.sampling.patients,
            "rows_read": self.rows_read,
            "left_out": self.left_out,
            "imputed": {each.predictor.name: each.missing_shown for each in self.baseline if each.missing},
            "chosen": self.chosen,
            "performance": validation.performance.metrics_dict(),
            "validation": validation.to_dict(),
            "models": {
                name: {
                    "method": model.recipe.method,
                    "apparent": model.apparent.performance.metrics_dict(),
                    "validated": model.validation.performance.metrics_dict(),
                    "validation": model.validation.to_dict(),
                    **self.explanations[name].to_dict(),
                }
                for name, model in self.models.items()
            },
            **({"comparison": self.comparison.to_dict()} if self.comparison else {}),
            **({"records": self.records.to_dict()} if self.records else {}),
            **{topic.key: topic.to_json(shareable=True) for topic in self.topics},
            "instability": self.instability.to_dict() if self.instability else None,
            "leakage": self.leaks,
            "summary": self.summary,
            "warnings": self.alarms + self.worries,
            **self.provenance(),
        }
