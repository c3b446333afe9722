"""Recipes as scikit-learn estimators.

>>> x = np.arange(40.0)[:, None]
>>> RecipeClassifier("logistic").fit(x, x[:, 0] % 10 + x[:, 0] > 24).predict([[0], [39]]).tolist()
[False, True]
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csc_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from chart2model.cores import sharing_cores
from chart2model.errors import DataError
from chart2model.fitting.arrays import Floats
from chart2model.metrics.arrays import c_harrell
from chart2model.models.column import SparseBlock, WideColumns
from chart2model.models.rows import Provenance
from chart2model.models.scoring import score
from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study
from chart2model.study.reader import Reader
from chart2model.study.unlabelled import fit_to_everyone
from chart2model.tables.read import read_table

OUTCOME, TIME, WEIGHT, PATIENT = "(outcome)", "(time)", "(weight)", "(patient)"


class RecipeEstimator(BaseEstimator):  # type: ignore[misc]
    """`keys` are those of a `[[model]]`. An array's columns are called x0, x1 and so on. `model_` is the model."""

    def __init__(self, method: str = "lasso", **keys: Any) -> None:
        self.method, self.keys = method, keys

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, **self.keys}

    def set_params(self, **keys: Any) -> Self:
        self.method = keys.pop("method", self.method)
        self.keys = self.keys | keys
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fit(self, x: Any, outcome: dict[str, Any], columns: dict[str, Any], weight: Any, groups: Any) -> Self:
        frame, block = _as_frame(x)
        names, size = list(block.names) if block else frame.columns, block.matrix.shape[0] if block else frame.height
        given = {WEIGHT: weight, PATIENT: groups} | columns
        extra = [
            pl.Series(name, _unboxed(np.asarray(values)), strict=False)
            for name, values in given.items()
            if values is not None
        ]
        if any(len(each) != size for each in extra):
            raise DataError("X, y, sample_weight and groups need the same number of rows.")
        data = {
            "id": "",
            "predictors": names,
            "numeric": [name for name, kind in frame.schema.items() if kind.is_numeric()],
        }
        data |= {key: name for key, name in (("weight", WEIGHT), ("id", PATIENT)) if given[name] is not None}
        keys = {key: value for key, value in self.get_params().items() if key != "horizon"}
        study = parse_study(
            {"data": data, "outcome": {"column": OUTCOME} | outcome, "model": [keys]}, type(self).__name__
        )
        table = pl.DataFrame([*frame, *extra, pl.int_range(size, eager=True).alias("(row)")])
        if not columns:
            fitted = fit_to_everyone(Reader(study, table, block))[1]
        else:
            cohort = read_cohort(study, table, block)
            rows = replace(cohort.rows, provenance=Provenance())  # sparse or not, the caller chose these columns
            cohort.recipes[0].parameters_considered(rows)
            with sharing_cores():
                fitted = cohort.recipes[0].fit(rows)
        self.model_, self.n_features_in_ = fitted.model, len(names)
        return self

    def _predicted(self, x: Any) -> Floats:
        check_is_fitted(self)
        frame, block = _as_frame(x)
        if not hasattr(x, "columns") and (len(block.names) if block else frame.width) != self.n_features_in_:
            raise ValueError(f"X needs the {self.n_features_in_} columns that the model was fitted to.")
        if block:
            return self.model_.risk(WideColumns.of({}, block), block.matrix.shape[0])
        return score(self.model_, read_table(frame), same_units=self.model_.names).risk


class RecipeClassifier(ClassifierMixin, RecipeEstimator):  # type: ignore[misc]
    """With more than two classes the method is "multinomial", or "ordinal" for classes in their sorted order."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """`groups` is each row's patient, whom tuning keeps whole. PheNorm needs no `y`."""
        if y is None:
            self.classes_ = np.arange(2)
            return self._fit(X, {}, {}, None, None)
        self.classes_, codes = np.unique(np.asarray(y), return_inverse=True)
        if self.classes_.dtype.kind == "f" and np.isnan(self.classes_).any():
            raise DataError("Some of y is missing. Leave those rows out.")
        levels = {"levels": list(range(len(self.classes_)))} if len(self.classes_) > 2 else {"type": "binary"}
        return self._fit(X, levels, {OUTCOME: codes}, sample_weight, groups)

    def predict_proba(self, X: Any) -> Floats:
        chances = self._predicted(X)
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class RecipeRegressor(RegressorMixin, RecipeEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        return self._fit(X, {"type": "continuous"}, {OUTCOME: y}, sample_weight, groups)

    def predict(self, X: Any) -> Floats:
        return self._predicted(X)


class RecipeSurvival(RecipeEstimator):
    """Give it `horizon`. `y` has two columns: the time, and 0 if censored, 1 for the event or 2 for a competing one."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        time, status = np.asarray(y, dtype=np.float64).T
        outcome = {"time": TIME, "horizon": self.keys.get("horizon"), "event": 1, "competing": [2], "censored": [0]}
        return self._fit(X, outcome, {OUTCOME: status, TIME: time}, sample_weight, groups)

    def predict(self, X: Any) -> Floats:
        """The risk by the horizon."""
        return self._predicted(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C. After a competing event, the event never comes."""
        time, status = np.asarray(y, dtype=np.float64).T
        return c_harrell(
            np.where(status == 2, np.inf, time), status == 1, self.predict(X), weight=sample_weight
        ).estimate


def _unboxed(values: Any) -> Any:
    """polars reads a list of Python objects, but not an array of them."""
    return values.tolist() if values.dtype == object or values.ndim != 1 else values


def _as_frame(x: Any) -> tuple[pl.DataFrame, SparseBlock | None]:
    if hasattr(x, "columns"):
        table = read_table(x)
        return pl.DataFrame([table.column(name) for name in table.names]), None
    x = csc_array(x) if issparse(x) else np.asarray(x, dtype=np.float64)
    if x.ndim != 2:
        raise ValueError("X needs a row for each patient and a column for each predictor.")
    names = [f"x{number}" for number in range(x.shape[1])]
    if issparse(x):
        return pl.DataFrame(), SparseBlock(names, x)
    return pl.DataFrame(x, names, orient="row", nan_to_null=True), None
