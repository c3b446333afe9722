"""Everything that a study found, ready to be shown or saved."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from chart2model.errors import counted
from chart2model.metrics.metric import Metric
from chart2model.models.explanation import Explanation
from chart2model.models.rows import Rows
from chart2model.report import verdict
from chart2model.report.baseline import Characteristic, characteristics
from chart2model.report.provenance import versions
from chart2model.tables.table import Origin
from chart2model.validation.internal import Validated, rarer_outcome

RESULTS_VERSION = 1
EVENTS_PER_PARAMETER = 10
MUCH_MISSING = 0.05
BASIS = {
    "bootstrap": "After correcting for optimism",
    "cross-validation": "In cross-validation",
    "split-sample": "In the held-out patients",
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
        return characteristics(self.rows)

    @property
    def events_per_parameter(self) -> float:
        return rarer_outcome(self.rows) / max(self.parameters, 1)

    @cached_property
    def summary(self) -> list[str]:
        validation = self.procedure.validation
        return [
            verdict.who(self.procedure.apparent.predictions, self.rows.target.title),
            *verdict.how_good(validation.performance, BASIS[validation.method]),
        ]

    @cached_property
    def worries(self) -> list[str]:
        validation = self.procedure.validation
        found = self.remarks + verdict.worries(validation.performance) + self.explanation.concerns
        if not self.explanation.model.predictors:
            found.append("No predictor was kept, so the model gives everyone the same risk.")
        if self.events_per_parameter < EVENTS_PER_PARAMETER:
            found.append(
                f"There are only {self.events_per_parameter:.1f} patients with the rarer outcome for each candidate "
                "parameter, so the model is likely to be overfitted. Use fewer predictors, or more patients."
            )
        used = [each for each in self.baseline if each.predictor.name in self.explanation.model.names]
        gappy = [
            each for each in used if each.missing > MUCH_MISSING * len(self.rows) and each.missing_shown == each.missing
        ]
        if gappy:
            shares = ", ".join(f"{each.predictor.name} ({each.missing / len(self.rows):.0%})" for each in gappy)
            found.append(
                f"Many values were missing, and imputed, for {shares}. One typical value stands in for every gap, "
                "which can distort odds ratios and their intervals."
            )
        if rare := [each.predictor.name for each in used if each.has_rare_level]:
            found.append(
                f"A category of {', '.join(rare)} has fewer than five patients. Its odds ratio is unreliable, and "
                "says something about them. Merge it with another before sharing the model or this report."
            )
        found += [f"{counted(count, 'row')} left out: {reason}." for reason, count in self.left_out.items()]
        return [
            *found,
            *validation.remarks,
            "The model has been validated only on the data that it came from. Test it on patients from another "
            "place or time before it guides care.",
        ]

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
            "events": int(self.rows.outcome.sum()),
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
            "summary": self.summary,
            "warnings": self.worries,
            **self.provenance(),
        }
