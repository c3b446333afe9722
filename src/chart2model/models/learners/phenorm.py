"""PheNorm (Yu and others, 2018): a phenotype from counts, with no chart labels. Once fitted it is frozen."""

from typing import Literal

import numpy as np
from pydantic import Field

from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit
from chart2model.fitting.mixture import denoising_weights, fit_mixture, utilisation_exponent
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.effects import effects_of, shares
from chart2model.models.explanation import Explanation
from chart2model.models.learners.safe import counts_of, silver_sets
from chart2model.models.model import Parameters, Predictors, as_model
from chart2model.models.procedure import Procedure
from chart2model.models.recipe import Fitted
from chart2model.models.rows import Rows


class Vote(Document):
    """Its probability is expit(intercept + slope × score), where the score is the weights times the inputs."""

    silver: list[str]  # the counts that are summed
    exponent: float  # the multiple of log(1 + utilisation) that is taken from log(1 + their sum)
    weights: list[float]
    intercept: float
    slope: float


class PheNormParameters(Parameters):
    """The inputs are each vote's normalised silver label, then log(1 + count) of each feature and of utilisation."""

    method: Literal["phenorm"] = "phenorm"
    utilisation: str
    features: list[str]
    votes: list[Vote] = Field(min_length=1)

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        def logged(*names: str) -> Floats:
            return np.log1p(sum(np.maximum(columns[name].values, 0) for name in names))

        use = logged(self.utilisation)
        inputs = [
            *(logged(*vote.silver) - vote.exponent * use for vote in self.votes),
            *map(logged, self.features),
            use,
        ]
        total = np.zeros(size)
        for vote in self.votes:
            score = sum((weight * each for weight, each in zip(vote.weights, inputs, strict=True)), np.zeros(size))
            total += expit(vote.intercept + vote.slope * score)
        return total / len(self.votes)


class PheNormRecipe(Procedure):
    opacity, uses_labels = 1, False

    method: Literal["phenorm"] = "phenorm"
    utilisation: str
    corruption: float = Field(default=0.3, gt=0, lt=1)

    @property
    def also_reads(self) -> list[str]:
        return [*super().also_reads, self.utilisation]

    @property
    def counts(self) -> list[str]:
        return [*super().counts, self.utilisation]

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        """It never sees a label, so a resample of the labelled rows would change nothing."""
        return like or super().fit(rows.everyone or rows)

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        features = [name for name in names if name not in self.also_reads]
        used, mass = [*self.silver, *features, self.utilisation], rows.sampling.mass
        counts, sets = counts_of(rows, used), silver_sets(len(self.silver))
        if flat := [name for name, each in zip(self.silver, counts, strict=False) if np.ptp(each) == 0]:
            raise FitError(f'Model "{self.title}": the silver label "{flat[0]}" is the same in every row.')
        silvers, rest = [np.log1p(counts[own].sum(axis=0)) for own in sets], np.log1p(counts[len(self.silver) :])
        exponents = [utilisation_exponent(each, rest[-1], mass) for each in silvers]
        inputs = np.vstack([silvers - np.outer(exponents, rest[-1]), rest])
        weights = denoising_weights(inputs, len(sets), mass, self.corruption) if features else np.eye(len(inputs))[:-1]
        votes = []
        for own, exponent, each in zip(sets, exponents, weights, strict=True):
            intercept, slope = fit_mixture(each @ inputs, mass).line
            if slope < 0:  # the cases are the component with the higher mean, whichever that is
                intercept, slope = -intercept, -slope
            silver = [self.silver[place] for place in own]
            votes.append(
                Vote(silver=silver, exponent=exponent, weights=each.tolist(), intercept=intercept, slope=slope)
            )
        parameters = PheNormParameters(utilisation=self.utilisation, features=features, votes=votes)
        model = as_model(rows, dict.fromkeys(used, 0.0), parameters)

        def explain() -> Explanation:
            spreads = np.abs(weights).mean(axis=0) * inputs.std(axis=1)
            amounts = dict(zip(used, [*[0.0] * len(self.silver), *spreads[len(sets) :]], strict=True))
            for vote, spread in zip(votes, spreads, strict=False):
                amounts |= {name: amounts[name] + spread / len(vote.silver) for name in vote.silver}
            return Explanation(
                model,
                effects=effects_of(model, rows, shares(amounts)),
                importance=shares(amounts),
                tuned={f"utilisation exponent for {' + '.join(vote.silver)}": vote.exponent for vote in votes},
                summary={"rows_fitted": len(rows)},
                concerns=["PheNorm saw no chart labels, so its probabilities rank patients but may not be calibrated."],
            )

        return Fitted(self.title, model, explain)

    def describe_fit(self) -> str:
        return (
            f"PheNorm, fitted to every row without the outcome. The silver labels {', '.join(self.silver)} were "
            f"normalised by {self.utilisation} and denoised with the other counts, and their mixtures' votes averaged."
        )
