"""A neural network and a support vector machine, fitted by scikit-learn and saved as layers of plain arrays."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.linear import fit_linear
from chart2model.fitting.logistic import Likelihood, expit
from chart2model.fitting.newton import maximise
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.effects import effects_of, shares
from chart2model.models.explanation import Explanation
from chart2model.models.learners.inputs import Inputs
from chart2model.models.model import Parameters, Predictors, as_model
from chart2model.models.procedure import Procedure
from chart2model.models.recipe import Fitted
from chart2model.models.regression.families import family_of
from chart2model.models.rows import Rows
from chart2model.models.terms import plain_matrix

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "none": np.asarray,
    "tanh": np.tanh,
    "cos": np.cos,
    "expit": expit,
}
FURTHEST = 5.0  # standard deviations
ROWS_AT_ONCE, MOST_ROWS_FOR_TUNING, RANDOM_FEATURES = 500, 5000, 200

Layers = list[tuple[Floats, Floats, str]]  # weights with a row for each input, biases, and the activation


class Layer(Document):
    weights: list[list[float]]  # a row for each input
    biases: list[float]
    activation: Literal["none", "tanh", "cos", "expit"]


class NetworkParameters(Parameters):
    """Columns, as in a regression, are standardised and held within 5, and then pass through the layers."""

    method: Literal["network"] = "network"
    predictors: list[str]
    centres: list[float]
    scales: list[float]
    layers: list[Layer] = Field(min_length=1)

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        x = plain_matrix(predictors, self.predictors, columns, size)
        x = _standardised(x, np.array(self.centres), np.array(self.scales))
        layers = [(np.array(each.weights), np.array(each.biases), each.activation) for each in self.layers]
        risks = []
        for start in range(0, size, ROWS_AT_ONCE):
            signal = x[:, start : start + ROWS_AT_ONCE]
            for weights, biases, activation in layers:
                # Input by input, because a matrix product rounds a row differently according to its neighbours.
                total = np.repeat(biases[:, None], signal.shape[1], axis=1)
                for weight, each in zip(weights, signal, strict=True):
                    total += weight[:, None] * each
                signal = ACTIVATIONS[activation](total)
            risks.append(signal[0])
        return np.concatenate(risks)


def _standardised(x: Floats, centres: Floats, scales: Floats) -> Floats:
    return ((x - centres[:, None]) / scales[:, None]).clip(-FURTHEST, FURTHEST)


def _forward(layers: Layers, x: Floats) -> Floats:
    """For `x` with a row for each observation."""
    for weights, biases, activation in layers:
        x = ACTIVATIONS[activation](x @ weights + biases)
    return x[:, 0]


class NetworkRecipe(Procedure):
    is_learner, flexible, opacity = True, True, 2

    @abstractmethod
    def settings(self, width: int) -> Sequence[dict[str, Any]]: ...

    @abstractmethod
    def learn(self, x: Floats, y: Floats, mass: Floats, is_risk: bool, **setting: Any) -> Layers:
        """Layers that give a score."""

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        # A small network is stopped early on purpose, and tuning judges the result.
        warnings.filterwarnings("ignore", module=r"sklearn\.(neural_network|svm)")
        inputs, sampling, is_risk = Inputs.of(rows, names, like is not None), rows.sampling, rows.target.is_risk
        centres = inputs.dense @ sampling.mass / sampling.rows
        scales = np.sqrt((inputs.dense - centres[:, None]) ** 2 @ sampling.mass / sampling.rows)
        scales[scales == 0] = 1
        x, loss = _standardised(inputs.dense, centres, scales).T, family_of(rows).loss
        y = rows.response if is_risk else (rows.response - loss.level) / loss.scale
        setting, intercept, slope = self._tune(rows, x, y) if len(centres) else ({}, 0, 0)
        layers = self.learn(x, y, sampling.mass, is_risk, **setting) if slope else []
        weights, biases, _ = layers[-1] if layers else (np.zeros((0, 1)), np.zeros(1), "")
        if not slope:
            intercept, names, centres, scales = loss.level * is_risk, [], centres[:0], scales[:0]
        if not is_risk:
            intercept, slope = loss.level + intercept * loss.scale, slope * loss.scale
        layers[-1:] = [(weights * slope, biases * slope + intercept, "expit" if is_risk else "none")]
        used = [term[0] for term in inputs.terms] if names else []
        parameters = NetworkParameters(
            predictors=used,
            centres=centres.tolist(),
            scales=scales.tolist(),
            layers=[
                Layer.model_validate({"weights": w.tolist(), "biases": b.tolist(), "activation": a})
                for w, b, a in layers
            ],
        )
        model = as_model(rows, {name: inputs.fill[name] for name in used}, parameters)

        def explain() -> Explanation:
            importance = shares(inputs.by_predictor(_reliance(layers, x))) if used else {}
            return Explanation(model, effects=effects_of(model, rows, importance), importance=importance, tuned=setting)

        return Fitted(self.title, model, explain)

    def _tune(self, rows: Rows, x: Floats, y: Floats) -> tuple[dict[str, Any], float, float]:
        """The setting whose held-out scores do best once put on a line, and that line. It never slopes down."""
        folds, mass, is_risk = rows.folds(3, self.seed), rows.sampling.mass, rows.target.is_risk
        parts: list[Ints] = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        parts = parts[:1] if len(rows) > MOST_ROWS_FOR_TUNING else parts
        seen, best = np.concatenate(parts), (-np.inf, dict[str, Any](), 0.0, 0.0)
        for setting in self.settings(x.shape[1]):
            scores = []
            for part in parts:
                own = np.setdiff1d(np.arange(len(y)), part)
                varied = np.ptp(y[own]) > 0
                layers = self.learn(x[own], y[own], mass[own], is_risk, **setting) if varied else []
                scores.append(_forward(layers, x[part]) if varied else np.zeros(len(part)))
            design = np.stack([np.ones(len(seen)), np.concatenate(scores)])
            line = (
                maximise(Likelihood(design, y[seen] == 1, mass[seen]))
                if is_risk
                else fit_linear(design, y[seen], mass[seen])
            )
            line = line if line.escape is None else line.restrained()
            if line.estimable.all() and line.coefficients[1] > 0 and line.loglik > best[0]:
                best = (line.loglik, setting, line.coefficients[0], line.coefficients[1])
        return best[1:]


def _reliance(layers: Layers, x: Floats) -> Floats:
    """How far the predictions move, on average, when each column is shuffled."""
    random = np.random.default_rng(0)
    x = x[random.permutation(len(x))[:ROWS_AT_ONCE]]
    (weights, biases, activation), rest = layers[0], layers[1:]
    first, changes = x @ weights + biases, x[random.permutation(len(x))] - x
    moved = (
        _forward(rest, ACTIVATIONS[activation](first + np.outer(change, w)))
        for change, w in zip(changes.T, weights, strict=True)
    )
    predicted = _forward(layers, x)
    return np.array([np.abs(each - predicted).mean() for each in moved])


class NeuralNetworkRecipe(NetworkRecipe):
    outcomes = ("binary", "continuous")

    method: Literal["neural-network"] = "neural-network"
    hidden: int = Field(default=8, ge=1, le=500)

    def settings(self, width: int) -> Sequence[dict[str, Any]]:
        return [{"decay": decay} for decay in (10.0, 2.0, 0.3)]

    def learn(self, x: Floats, y: Floats, mass: Floats, is_risk: bool, **setting: Any) -> Layers:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        network = (MLPClassifier if is_risk else MLPRegressor)(
            hidden_layer_sizes=(self.hidden,),
            activation="tanh",
            solver="lbfgs",
            alpha=setting["decay"],
            max_iter=100,
            tol=1e-3,
            random_state=self.seed % 2**32,
        ).fit(x, y, sample_weight=mass)
        return list(zip(network.coefs_, network.intercepts_, ("tanh", "none"), strict=True))

    def describe_fit(self) -> str:
        return (
            f"A neural network with one layer of {self.hidden} hidden units. Its weight decay was tuned, and its "
            "output calibrated, on held-out patients."
        )


class SupportVectorRecipe(NetworkRecipe):
    """The radial kernel is approximated by random features, since support vectors would be patients' rows."""

    method: Literal["svm"] = "svm"
    kernel: Literal["linear", "radial"] | None = None

    def settings(self, width: int) -> Sequence[dict[str, Any]]:
        kernels = [self.kernel] if self.kernel else ["linear", "radial"]
        return [{"kernel": kernel, "cost": cost} for kernel in kernels for cost in (0.03, 0.3, 3.0)]

    def learn(self, x: Floats, y: Floats, mass: Floats, is_risk: bool, **setting: Any) -> Layers:
        from sklearn.svm import LinearSVC

        layers: Layers = []
        if setting["kernel"] == "radial":
            random = np.random.default_rng(self.seed)
            frequencies = random.normal(0, np.sqrt(1 / x.shape[1]), (x.shape[1], RANDOM_FEATURES)).round(6)
            layers.append((frequencies, random.uniform(0, 2 * np.pi, RANDOM_FEATURES).round(6), "cos"))
            x = np.cos(x @ frequencies + layers[0][1])
        scale = np.sqrt((1 + len(layers)) / x.shape[1])  # so that a row's length is about 1
        machine = LinearSVC(C=setting["cost"], dual=False, tol=1e-3, intercept_scaling=10)
        machine.fit(x * scale, y, sample_weight=mass)
        return [*layers, (machine.coef_.T * scale, machine.intercept_, "none")]

    def describe_fit(self) -> str:
        return (
            f"A support vector machine with a {self.kernel or 'linear or a radial'} kernel, the radial one "
            "approximated by random features. It was tuned, and its scores turned into risks, on held-out patients."
        )
