"""The methods that a study file and a model file may name. A new learner adds one line."""

from typing import NamedTuple

from chart2model.models.logistic import LogisticRecipe
from chart2model.models.logistic_parameters import LogisticParameters
from chart2model.models.model import Parameters
from chart2model.models.recipe import Recipe


class Method(NamedTuple):
    recipe: type[Recipe]
    parameters: type[Parameters]


METHODS = {
    "logistic": Method(LogisticRecipe, LogisticParameters),
}
