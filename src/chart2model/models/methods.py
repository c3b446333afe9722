"""The methods that a study file and a model file may name. A new learner adds one line."""

from typing import Any, NamedTuple

from chart2model.models.equation import EquationParameters
from chart2model.models.learners import networks, penalised, phenorm, super_learner, trees
from chart2model.models.model import Parameters
from chart2model.models.recalibrated import RecalibratedLevels, RecalibratedParameters
from chart2model.models.recipe import Recipe
from chart2model.models.regression import parameters, recipes
from chart2model.models.rule import RuleParameters, RuleRecipe
from chart2model.models.strata import StrataParameters


class Method(NamedTuple):
    recipe: type[Recipe]
    parameters: type[Parameters] | None = None  # unless it is saved in another method's form


METHODS = {
    "logistic": Method(recipes.LogisticRecipe, parameters.LogisticParameters),
    "linear": Method(recipes.LinearRecipe, parameters.LinearParameters),
    "ordinal": Method(recipes.OrdinalRecipe, parameters.OrdinalParameters),
    "multinomial": Method(recipes.MultinomialRecipe, parameters.MultinomialParameters),
    "cox": Method(recipes.CoxRecipe, parameters.CoxParameters),
    "lasso": Method(penalised.LassoRecipe),
    "ridge": Method(penalised.RidgeRecipe),
    "elastic-net": Method(penalised.ElasticNetRecipe),
    "additive": Method(penalised.AdditiveRecipe),
    "forest": Method(trees.ForestRecipe, trees.TreeParameters),
    "boosting": Method(trees.BoostingRecipe),
    "neural-network": Method(networks.NeuralNetworkRecipe, networks.NetworkParameters),
    "svm": Method(networks.SupportVectorRecipe),
    "super-learner": Method(super_learner.SuperLearnerRecipe, super_learner.EnsembleParameters),
    "phenorm": Method(phenorm.PheNormRecipe, phenorm.PheNormParameters),
    "rule": Method(RuleRecipe, RuleParameters),
}


BORROWED = (EquationParameters, RecalibratedParameters, RecalibratedLevels)  # published, or updated


class UnknownMethod(Exception):
    """A saved model's, which a newer version wrote."""


def read_parameters(document: dict[str, Any]) -> Parameters:
    for form in (StrataParameters, *BORROWED, *(method.parameters for method in METHODS.values())):
        if form and form.model_fields["method"].default == document["method"]:
            return form.model_validate(document)
    raise UnknownMethod(document["method"])
