"""Any scikit-learn classifier, as a recipe. It can be validated and compared, but has no form that could be saved."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from chart2model.errors import FitError, StudyError
from chart2model.fitting.arrays import Floats
from chart2model.models.column import Columns
from chart2model.models.explanation import Explanation
from chart2model.models.learners.inputs import Inputs
from chart2model.models.model import Parameters, Predictors, as_model
from chart2model.models.procedure import Procedure
from chart2model.models.recipe import Fitted
from chart2model.models.rows import Rows
from chart2model.models.terms import plain_matrix


class OutsideParameters(Parameters):
    method: Literal["scikit-learn"] = "scikit-learn"
    predictors: list[str]
    estimator: Any = Field(exclude=True)

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        x = plain_matrix(predictors, self.predictors, columns, size)
        return np.asarray(self.estimator.predict_proba(x.T), dtype=np.float64)[:, 1].clip(1e-6, 1 - 1e-6)


class OutsideRecipe(Procedure):
    """The classifier gets a matrix of the predictors, with gaps filled and categories as indicators."""

    flexible, opacity, can_be_saved = True, 2, False

    method: Literal["scikit-learn"] = "scikit-learn"
    estimator: Any

    @property
    def effort(self) -> float:
        return 0  # unknown code may not survive a fork

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        inputs, estimator, sampling = Inputs.of(rows, names, like is not None), clone(self.estimator), rows.sampling
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, self.seed % 2**32))
        drawn = (
            np.arange(len(rows))
            if sampling.copies is None
            else np.repeat(np.arange(len(rows)), sampling.copies.astype(np.intp))
        )
        weights = {}
        if sampling.weight is not None:
            step, last = estimator.steps[-1] if hasattr(estimator, "steps") else ("", estimator)
            if not has_fit_parameter(last, "sample_weight"):
                raise StudyError(
                    f'Model "{self.title}" takes no sample_weight, and the study has weights. Use another.'
                )
            weights[f"{step}__sample_weight" if step else "sample_weight"] = (
                sampling.weight[drawn] / sampling.weight[drawn].mean()
            )
        try:
            estimator.fit(inputs.dense.T[drawn], rows.groups[drawn], **weights)
        except ValueError as error:
            raise FitError(f'Model "{self.title}" could not be fitted. Try it alone on the same table.') from error
        parameters = OutsideParameters(predictors=[term[0] for term in inputs.terms], estimator=estimator)
        model = as_model(rows, inputs.fill, parameters)
        unsaved = "A scikit-learn classifier cannot be saved as plain data, so there is no model.json."
        return Fitted(self.title, model, lambda: Explanation(model, concerns=[unsaved]))

    def describe_fit(self) -> str:
        return f"scikit-learn's {type(self.estimator).__name__}, with the settings that it was given."
