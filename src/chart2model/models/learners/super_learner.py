"""The Super Learner (van der Laan, Polley and Hubbard, 2007): the best of some learners, or the best mix of them."""

from collections import Counter
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator

from chart2model.errors import FitError, StudyError, suggestion
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.logistic import expit
from chart2model.models.column import Columns
from chart2model.models.effects import effects_of, shares
from chart2model.models.explanation import Explanation, Member
from chart2model.models.imputation import fill_values
from chart2model.models.learners.stacking import Goal, loss_of, stack, trimmed_logit
from chart2model.models.library import default_library
from chart2model.models.measuring import held_out_predictions, known_state
from chart2model.models.model import Parameters, Part, Predictors, as_model
from chart2model.models.procedure import Procedure
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows

GOAL_NAMES = {"auc": "1 − AUC", "average-precision": "1 − average precision"}


class EnsembleParameters(Parameters):
    takes_gaps = True

    method: Literal["ensemble"] = "ensemble"
    scale: Literal[
        "plain", "logit"
    ]  # on which the parts are averaged; for the logit, risks are held within 0.001 of 0 and 1
    weights: list[float] = Field(min_length=1)
    parts: list[Part]

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        total = np.zeros(size)
        for weight, part in zip(self.weights, self.parts, strict=True):
            predicted = part.apply(predictors, columns, size)
            total += weight * (trimmed_logit(predicted) if self.scale == "logit" else predicted)
        return expit(total) if self.scale == "logit" else total

    def at_horizon(self, horizon: float) -> Self:
        return self.model_copy(update={"parts": [part.at_horizon(horizon) for part in self.parts]})


class SuperLearnerRecipe(Procedure):
    outcomes = ("binary", "time-to-event", "continuous")
    is_learner, flexible, opacity = True, True, 3

    method: Literal["super-learner"] = "super-learner"
    learners: list[SerializeAsAny[Recipe]] | None = Field(default=None, min_length=1)
    screeners: list[Literal["all", "univariate", "lasso", "importance"]] = Field(default=["all"], min_length=1)
    loss: Goal | None = None
    discrete: bool = False
    folds: int | None = Field(default=None, ge=2)

    @field_validator("learners", mode="before")
    @classmethod
    def _read_learners(cls, learners: Any) -> Any:
        from chart2model.models.methods import METHODS  # which lists this method too

        def read(learner: Any) -> Any:
            keys = {"method": learner} if isinstance(learner, str) else learner
            if not isinstance(keys, dict):
                return keys
            if (method := str(keys.get("method"))) not in METHODS:
                raise ValueError(
                    f'"{method}" is not a method.{suggestion(method, METHODS)} They are {", ".join(METHODS)}'
                )
            known = METHODS[method].recipe.model_fields
            if stray := [key for key in keys if key not in known]:
                raise ValueError(
                    f'a {method} has no key "{stray[0]}".{suggestion(stray[0], known)} They are {", ".join(known)}'
                )
            return METHODS[method].recipe.model_validate(keys)

        return list(map(read, learners)) if isinstance(learners, list) else learners

    @property
    def also_reads(self) -> list[str]:
        return [*super().also_reads, *(name for learner in self.learners or () for name in learner.also_reads)]

    @property
    def counts(self) -> list[str]:
        own = (
            each.model_copy(update={"predictors": each.predictors or self.predictors}) for each in self.learners or ()
        )
        return [*super().counts, *(name for learner in own for name in learner.counts)]

    def parameters_of(self, rows: Rows, names: list[str]) -> int:
        if not rows.target.is_risk and self.loss not in (None, "squared-error"):
            raise StudyError(f'Model "{self.title}": the loss for a measurement is "squared-error". Remove loss.')
        for learner in self.learners or ():
            if stray := [name for name in learner.predictors or () if name not in names]:
                raise StudyError(
                    f'Model "{self.title}": a learner lists "{stray[0]}", which is not one of the model\'s predictors.'
                )
            learner.check_outcome(rows.target.type)
            learner.model_copy(update={"predictors": learner.predictors or names}).parameters_considered(rows)
        return super().parameters_of(rows, names)

    def folds_for(self, rows: Rows) -> Ints:
        """By the effective sample size, as Phillips and others (2023) advise."""
        size = min(rows.sampling.patients, 5 * rows.information)
        return rows.folds(
            self.folds or (20 if size < 500 else 10 if size < 5000 else 5 if size < 10_000 else 3), self.seed
        )

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        library, fits, failed = list[Recipe](), list[Fitted](), list[str]()
        templates, starts = like.warm_start if like else (self._pairs(rows), dict[str, Fitted]())
        for template in templates:
            allowed = set(names if template.predictors is None else template.predictors)
            own = [name for name in names if name in allowed]
            recipe = template.model_copy(update={"predictors": own})
            if like and recipe.title not in starts:
                continue
            try:
                fits.append(starts[recipe.title] if like else recipe.fit(rows))
                library.append(recipe)
            except FitError:
                failed.append(recipe.title)
        folds, goal = self.folds_for(rows), self.loss or ("log-loss" if rows.target.is_risk else "squared-error")
        held_out = np.array(held_out_predictions(library, fits, rows, folds)[0]).reshape(len(library), len(rows))
        (state, weight), working = known_state(rows), np.flatnonzero(np.isfinite(held_out).all(axis=1))
        if not len(working):
            raise FitError(
                f'Model "{self.title}": no learner could be fitted in every fold. There are too few patients.'
            )
        loss, weights = loss_of(goal, state, weight * rows.sampling.mass, folds), np.zeros(len(library))
        losses = np.array([loss(each) if place in working else np.inf for place, each in enumerate(held_out)])
        if not self.discrete:
            weights[working] = stack(goal, held_out[working], state, weight * rows.sampling.mass, loss)
        if not weights.any():
            weights[np.argmin(losses)] = 1
        kept = {i: library[i].fit(rows, fits[i]) if like else fits[i] for i in np.flatnonzero(weights).tolist()}
        parameters = EnsembleParameters(
            scale="logit" if goal == "log-loss" and len(kept) > 1 else "plain",
            weights=weights[list(kept)].tolist(),
            parts=[fit.model.part for fit in kept.values()],
        )
        used = list(dict.fromkeys(name for fit in kept.values() for name in fit.model.names))
        model = as_model(rows, fill_values(rows, used, like is not None), parameters)

        def explain() -> Explanation:
            amounts = Counter[str]()
            for place, fit in kept.items():
                amounts.update({name: weights[place] * share for name, share in fit.explain().importance.items()})
            lost = failed + [recipe.title for recipe, each in zip(library, losses, strict=True) if each == np.inf]
            return Explanation(
                model,
                effects=effects_of(model, rows, shares(amounts)),
                importance=shares(amounts),
                tuned={"folds": int(folds.max()) + 1},
                members=[Member(r.title, float(a), float(b)) for r, a, b in zip(library, losses, weights, strict=True)],
                concerns=[f"These learners could not be fitted, and were left out: {', '.join(lost)}."] if lost else [],
            )

        start = templates, {recipe.title: fit for recipe, fit in zip(library, fits, strict=True)}
        return Fitted(self.title, model, explain, warm_start=start)

    def _pairs(self, rows: Rows) -> list[Recipe]:
        """Each learner with each screener. The Super Learner has done their pre-processing."""
        defaults = default_library(rows, self.candidates(rows), self.seed) if self.learners is None else []
        pairs: dict[str, Recipe] = {}
        for learner in self.learners or defaults:
            shared = {"seed": self.seed} | ({"preprocess": False} if isinstance(learner, Procedure) else {})
            shared = {key: value for key, value in shared.items() if key not in learner.model_fields_set}
            screens = isinstance(learner, Procedure) and learner.uses_labels and not learner.screen
            for screen in dict.fromkeys(self.screeners) if screens else ["all"]:
                name = learner.title + ("" if screen == "all" else f" after the {screen} screen")
                name += f" ({len(pairs) + 1})" if name in pairs else ""
                update = {"name": name} | ({} if screen == "all" else {"screen": screen})
                pairs[name] = learner.model_copy(update=update | shared)
        return list(pairs.values())

    def describe_fit(self) -> str:
        goal = GOAL_NAMES.get(self.loss or "", (self.loss or "loss").replace("-", " "))
        how = "The learner" if self.discrete else "The weighted mean of the learners"
        return f"A Super Learner. {how} with the lowest cross-validated {goal} was kept, and refitted to all rows."
