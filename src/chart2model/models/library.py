"""The models that a study gets when it names none."""

from chart2model.models.learners.penalised import AdditiveRecipe, LassoRecipe, RidgeRecipe
from chart2model.models.learners.trees import BoostingRecipe, ForestRecipe
from chart2model.models.predictors import Number
from chart2model.models.procedure import Procedure
from chart2model.models.regression import recipes
from chart2model.models.rows import Rows

REGRESSIONS: dict[str, type[recipes.RegressionRecipe]] = {
    "binary": recipes.LogisticRecipe,
    "time-to-event": recipes.CoxRecipe,
    "continuous": recipes.LinearRecipe,
    "ordinal": recipes.OrdinalRecipe,
    "multinomial": recipes.MultinomialRecipe,
}
EVENTS_PER_PARAMETER = 5  # under this, a plain regression overfits, and the optimism bootstrap corrects too little
MOST_PLAIN_PARAMETERS = 100
FEWEST_FOR_LEARNERS = 20  # patients with the rarer outcome


def default_library(rows: Rows, names: list[str], seed: int) -> list[Procedure]:
    """A plain regression where the data can bear one, the lasso, and learners that find curves and interactions."""
    names = [name for name in names if name not in rows.provenance.unavailable]
    plain = REGRESSIONS[rows.target.type].model_validate({"predictors": names, "seed": seed})
    parameters = plain.parameters_considered(rows)
    narrow = parameters <= min(rows.information / EVENTS_PER_PARAMETER, MOST_PLAIN_PARAMETERS)
    if rows.target.levels or (rows.information < FEWEST_FOR_LEARNERS and parameters <= rows.information):
        return [plain]
    library: list[Procedure] = [
        plain if narrow else RidgeRecipe(predictors=names, seed=seed, folds=5),
        LassoRecipe(predictors=names, seed=seed, folds=5),
    ]
    if narrow and any(isinstance(rows.predictors[name], Number) for name in names):
        library.append(AdditiveRecipe(predictors=names, seed=seed))
    learners = [ForestRecipe(predictors=names, seed=seed, trees=200), BoostingRecipe(predictors=names, seed=seed)]
    return library + [recipe for recipe in learners if rows.target.type in recipe.outcomes]
