"""Fits a recipe and validates it in the way that was asked for."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from chart2model.errors import StudyError
from chart2model.fitting.resamples import assign_folds, bootstrap_copies, hold_out
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS, Evaluation
from chart2model.metrics.predictions import Predictions
from chart2model.models.document import Document
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows
from chart2model.validation.bootstrap import bootstrap
from chart2model.validation.held_out import cross_validate, split_sample
from chart2model.validation.result import Validation
from chart2model.validation.workers import Workers

# With fewer events than this for each parameter, the optimism bootstrap corrects too little.
EVENTS_PER_PARAMETER_FOR_BOOTSTRAP = 5


class ValidationPlan(Document):
    """The `[validation]` table of a study file."""

    bootstrap: int | None = Field(None, ge=2, le=100_000, strict=True)
    folds: int | None = Field(None, ge=2, strict=True)
    holdout: float | None = Field(None, gt=0, lt=1)
    seed: int = Field(1, ge=0)
    thresholds: list[float] = Field(default_factory=lambda: list(DEFAULT_THRESHOLDS))
    beta: float = 1

    @model_validator(mode="after")
    def _names_one_method(self) -> Self:
        if sum(each is not None for each in (self.bootstrap, self.folds, self.holdout)) > 1:
            raise ValueError("give only one of bootstrap, folds and holdout")
        return self

    def suited_to(self, rows: Rows, parameters: int) -> "ValidationPlan":
        """This plan, with a method filled in if it names none."""
        patients = rows.sampling.patients
        if self.folds and self.folds > patients // 2:
            raise StudyError(
                f"validation.folds is {self.folds}, but {patients} patients allow {patients // 2} at most."
            )
        if self.bootstrap or self.folds or self.holdout:
            return self
        events = rarer_outcome(rows)
        if events >= EVENTS_PER_PARAMETER_FOR_BOOTSTRAP * parameters or events < 2:
            return self.model_copy(update={"bootstrap": 200})
        return self.model_copy(update={"folds": min(10, events, patients // 2)})


def rarer_outcome(rows: Rows) -> int:
    """The number of patients with the event or without it, whichever is smaller."""
    return min(rows.sampling.patients_among(rows.outcome), rows.sampling.patients_among(~rows.outcome))


@dataclass(frozen=True)
class Validated:
    recipe: Recipe
    fitted: Fitted
    apparent: Evaluation
    validation: Validation

    def no_better_than(self, chosen: "Validated") -> "Validated":
        """Resamples that choose a simpler model have less optimism, which must not flatter the one that was kept."""
        own, kept = self.validation, chosen.validation
        if own.performance.metrics["c_statistic"].estimate <= kept.performance.metrics["c_statistic"].estimate:
            return self
        return replace(self, validation=replace(kept, refits=own.refits))


def fit_and_validate(recipe: Recipe, rows: Rows, plan: ValidationPlan, workers: Workers) -> Validated:
    """The resamples depend only on the rows and the seed, so every recipe in a study meets the same ones."""
    plan = plan.suited_to(rows, recipe.parameters_considered(rows))
    fitted = recipe.fit(rows)
    predictions = Predictions.of(rows.outcome, fitted.risk(rows), rows.sampling)
    apparent = Evaluation(predictions, plan.thresholds, plan.beta, fitted_here=True)
    common, outcome, sampling = (recipe, rows, fitted, apparent), rows.outcome, rows.sampling
    if plan.bootstrap:
        validation = bootstrap(*common, partial(bootstrap_copies, sampling, plan.seed), plan.bootstrap, workers)
    elif plan.folds:
        validation = cross_validate(*common, assign_folds(outcome, sampling, plan.folds, plan.seed), workers)
    else:
        assert plan.holdout
        validation = split_sample(*common, hold_out(outcome, sampling, plan.holdout, plan.seed), workers)
    return Validated(recipe, fitted, apparent, validation)
