"""Fits a recipe and validates it in the way that was asked for."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from chart2model.errors import StudyError
from chart2model.fitting.resamples import assign_folds, bootstrap_copies, hold_out
from chart2model.metrics.assessment import Assessment
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS
from chart2model.models.choice import MANY_ROWS, Choice, Comparison
from chart2model.models.document import Document
from chart2model.models.library import EVENTS_PER_PARAMETER
from chart2model.models.measuring import assess
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows
from chart2model.validation.bootstrap import bootstrap
from chart2model.validation.held_out import cross_validate, labels_unused, split_sample
from chart2model.validation.result import Validation
from chart2model.validation.workers import Workers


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

    def suited_to(self, rows: Rows, recipes: list[Recipe]) -> "ValidationPlan":
        """This plan, with a method filled in if it names none."""
        patients, events = rows.sampling.patients, rows.information
        if self.folds and self.folds > patients // 2:
            raise StudyError(
                f"validation.folds is {self.folds}, but {patients} patients allow {patients // 2} at most."
            )
        flattered = [flattered_by_bootstrap(recipe, rows) for recipe in recipes]
        if self.bootstrap or self.folds or self.holdout:
            return self
        if not any(flattered) or events < 2:
            return self.model_copy(update={"bootstrap": 200})
        most = 5 if patients > MANY_ROWS and events > MANY_ROWS / 10 else 10
        return self.model_copy(update={"folds": max(min(most, events, patients // 2), 2)})


def flattered_by_bootstrap(recipe: Recipe, rows: Rows) -> bool:
    """A resample shares most of its rows with the original, so memorising them is not fully charged."""
    thin = rows.information < EVENTS_PER_PARAMETER * recipe.parameters_considered(rows)
    return recipe.uses_labels and (recipe.flexible or thin)


@dataclass(frozen=True)
class Validated:
    recipe: Recipe
    fitted: Fitted
    apparent: Assessment
    validation: Validation

    def no_better_than(self, chosen: "Validated") -> "Validated":
        """Resamples that choose another model may do better, which must not flatter the one that was kept."""
        own, kept, name = self.validation, chosen.validation, self.apparent.headline[0]
        if own.performance.metrics[name].estimate <= kept.performance.metrics[name].estimate:
            return self
        return replace(self, validation=replace(own, performance=kept.performance, optimism=kept.optimism))


def fit_and_validate(
    recipe: Recipe, rows: Rows, plan: ValidationPlan, workers: Workers, fitted: Fitted | None = None
) -> Validated:
    """The resamples depend only on the rows and the seed, so every recipe in a study meets the same ones."""
    plan, fitted = plan.suited_to(rows, [recipe]), fitted or recipe.fit(rows)
    apparent = assess(rows, fitted.predicted(rows), plan.thresholds, plan.beta, fitted_here=recipe.uses_labels)
    workers = replace(workers, effort=recipe.effort)
    common, groups, sampling = (recipe, rows, fitted, apparent), rows.groups, rows.sampling
    if not recipe.uses_labels:
        validation = labels_unused(rows, fitted, apparent)
    elif plan.bootstrap:
        validation = bootstrap(*common, partial(bootstrap_copies, sampling, plan.seed), plan.bootstrap, workers)
    elif plan.folds:
        validation = cross_validate(*common, assign_folds(groups, sampling, plan.folds, plan.seed), workers)
    else:
        assert plan.holdout
        validation = split_sample(*common, hold_out(groups, sampling, plan.holdout, plan.seed), workers)
    return Validated(recipe, fitted, apparent, validation)


def compare(models: list[Validated], rows: Rows, plan: ValidationPlan) -> Comparison:
    """On the study's own folds, if it has them."""
    recipes, fits = [each.recipe for each in models], [each.fitted for each in models]
    held_out = [each.validation.held_out_risk for each in models if each.validation.held_out_risk is not None]
    if not plan.folds:
        held_out, _ = Choice(recipes=recipes, seed=plan.seed).held_out(rows, fits)
    return Comparison.of(rows, recipes, held_out, [[fit.model.names] for fit in fits])


def validate_choice(
    models: list[Validated], kept: Validated, rows: Rows, plan: ValidationPlan, workers: Workers
) -> Validated:
    """Every resample cross-validates the models again on its own rows, and makes its own choice."""
    choice = Choice(recipes=[each.recipe for each in models], seed=plan.seed)
    fitted = replace(kept.fitted, warm_start=[each.fitted for each in models])
    return fit_and_validate(choice, rows, plan, workers, fitted).no_better_than(kept)
