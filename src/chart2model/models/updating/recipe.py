"""An update as a recipe, so that it is validated like any other, its choice of method included."""

from dataclasses import dataclass, field
from typing import Literal, NoReturn

import numpy as np

from chart2model.errors import FitError, StudyError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit, logit
from chart2model.metrics.metric import Metric, Z
from chart2model.models.imputation import fill_values
from chart2model.models.model import Model
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows
from chart2model.models.updating.fits import Change, Updates, simplest_not_rejected
from chart2model.models.updating.forms import Form
from chart2model.models.updating.levels import recalibrated_levels

Method = Literal["original", "intercept", "slope", "refit", "auto", "lecture-intercept", "lecture-slope"]
NONE = np.zeros(0)


@dataclass(frozen=True)
class Update:
    method: str  # the one that was used
    model: Model
    estimates: dict[str, Metric] = field(default_factory=dict)
    tests: dict[str, float] = field(default_factory=dict)  # p-values, by the simpler model
    remarks: list[str] = field(default_factory=list)


class UpdateRecipe(Recipe):
    method: Method
    parent: Model
    added: list[str] = []  # noqa: RUF012

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        update = self.update(rows)
        return Fitted(update.method, update.model, _no_explanation, warm_start=update)

    def update(self, rows: Rows) -> Update:
        if self.method == "original":
            return Update("original", self.parent)
        if self.added and (self.method not in ("slope", "refit") or rows.target.levels):
            raise StudyError(
                'A new predictor is added with the method "slope" or "refit", and not to a model of levels.'
            )
        if self.method.startswith("lecture"):
            return self._as_in_lecture(rows)
        if rows.target.levels and self.method != "refit":
            method, model, tests = recalibrated_levels(self.parent, rows, self.method)
            return Update(method, model, tests=tests)
        form = None if rows.target.levels else Form(self.parent, rows, fill_values(rows, self.added, False))
        if form is None or (self.method == "refit" and not form.has_coefficients):
            raise StudyError(
                "Only a logistic, Cox or linear equation can be refitted here. Recalibrate this model with the method "
                '"slope", or run its study on the new data.'
            )
        updates = Updates(rows, form.linear)
        return _auto(form, updates) if self.method == "auto" else _by_method(self.method, form, updates)

    def _as_in_lecture(self, rows: Rows) -> Update:
        """Matheny's variants (MIT HST.951, 2006). Unlike maximum likelihood, the first does not make O equal E."""
        risk, sampling = self.parent.risk(rows.columns, len(rows)), rows.sampling
        is_slope = self.method == "lecture-slope"
        form = Form(self.parent, rows, {}, "plain" if is_slope else None) if rows.target.type == "binary" else None
        if form is None or not (is_slope or form.has_coefficients):
            raise StudyError(f'The method "{self.method}" is for a logistic equation. Use "intercept" or "slope".')
        if not is_slope:
            scaled = expit(np.array(form.offset)) * sampling.mean(rows.outcome) / sampling.mean(risk)
            shift = float(logit(np.minimum(scaled, 1 - 1e-9))) - form.offset
            return Update(self.method, form.recalibrated(shift, 1, NONE), {"intercept": Metric(shift)})
        change = Updates(rows, np.zeros(len(rows))).change(risk[None], np.zeros(1))
        estimates = _estimates(change, rows, ["slope"], np.zeros(1))
        return Update(self.method, form.recalibrated(change.intercept, float(change.steps[0]), NONE), estimates)

    def parameters_considered(self, rows: Rows) -> int:
        return len(self.parent.predictors) + len(self.added)

    def describe(self) -> str:
        return f"An update by the method {self.method}."


def _by_method(method: str, form: Form, updates: Updates) -> Update:
    rows, added = form.rows, [column for _, columns in form.new_terms for column in columns]
    if method == "intercept":
        change = updates.intercept
        return Update(method, form.recalibrated(change.intercept, 1, NONE), _estimates(change, rows, [], NONE))
    x, old = (form.linear[None], np.ones(1)) if method == "slope" else (form.design, form.coefficients)
    start = np.append(old, np.zeros(len(added)))
    change = updates.change(np.vstack([x, form.extra]), start)
    own, extra = np.split(start + change.steps, [len(old)])
    if method == "slope":
        model = form.recalibrated(change.intercept, float(own[0]), extra)
        return Update(method, model, _estimates(change, rows, ["slope", *added], start))
    estimates = _estimates(change, rows, [*form.column_names, *added], start, form.offset)
    kept = [name for name in form.column_names if name not in estimates]
    remarks = [f"These rows say nothing about {', '.join(kept)}, so that was not refitted."] if kept else []
    return Update(method, form.revised(change.intercept, own, extra), estimates, remarks=remarks)


def _auto(form: Form, updates: Updates) -> Update:
    fullest, change, remarks = "slope", None, []
    old: Floats = np.ones(1)
    if form.has_coefficients and len(form.coefficients) > 1:
        try:
            if form.rows.information <= 2 * len(form.coefficients):
                raise FitError
            fullest, change, old = "refit", updates.change(form.design, form.coefficients), form.coefficients
        except FitError:
            remarks.append("These rows cannot support refitting every coefficient, so the test stopped at the slope.")
    tests = updates.closed_test(change or updates.slope, old)
    tests = {name: p for name, p in tests.items() if name != fullest}
    method = simplest_not_rejected(tests, fullest)
    chosen = Update(method, form.model) if method == "original" else _by_method(method, form, updates)
    return Update(method, chosen.model, chosen.estimates, tests, remarks + chosen.remarks)


def _estimates(
    change: Change, rows: Rows, names: list[str], old: Floats, old_intercept: float = 0
) -> dict[str, Metric]:
    if change.fit is None:
        return {}
    values = dict(zip(names, old + change.steps, strict=True))
    if not rows.follow_up:
        values = {"intercept": old_intercept + change.intercept} | values
    estimable = [pair for pair, is_kept in zip(values.items(), change.fit.estimable, strict=True) if is_kept]
    margins = Z * np.sqrt(np.maximum(change.covariance(rows).diagonal(), 0))
    return {
        name: Metric(float(value), float(value - margin), float(value + margin))
        for (name, value), margin in zip(estimable, margins, strict=True)
    }


def _no_explanation() -> NoReturn:
    raise NotImplementedError("An update is reported by its estimates.")
