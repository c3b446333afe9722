"""Simulations with known truth: coverage of the intervals, honesty of a chosen threshold, and false alarms.

    python benchmarks/stage5_simulations.py [coverage] [thresholds] [alarms]

All three take about half an hour.
"""

import sys
from collections import defaultdict
from dataclasses import astuple
from itertools import product

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit
from threadpoolctl import threadpool_limits

from chart2model import predict, run
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.prediction_powered import prediction_powered
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.ratios import Ratios, drift_alarm

RUNS, CHARTS, POPULATION = 2000, 200, 1_000_000
PREVALENCES, SPREADS, DESIGNS = (0.05, 0.1, 0.3), (1.0, 2.3), ("simple", "stratified")
STRATA, DRAWN = (0.6, 0.85), (60, 60, 80)  # cut at these quantiles of risk
METRICS = ("c_statistic", "average_precision", "brier", "scaled_brier", "log_loss", "r2_nagelkerke")
METRICS += ("observed_to_expected", "calibration_intercept", "calibration_slope", "ici")
AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "net_benefit")
POWERED = ("prevalence", "sensitivity", "ppv")


def population(prevalence: float, spread: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Outcomes, and risks that are a little too extreme, as real ones are."""
    linear = random.normal(0, spread, POPULATION)
    level = brentq(lambda level: expit(level + linear).mean() - prevalence, -15, 5)
    return random.random(POPULATION) < expit(level + linear), expit(level + 1.15 * linear - 0.1)


def measured(predictions: Predictions, threshold: float, wald: bool = False) -> dict[str, tuple[float, ...]]:
    found = Evaluation(predictions, [threshold]).with_wald(wald).performance
    curves = found.thresholds.measures()
    every = {name: found.metrics[name] for name in METRICS} | {name: curves[name][0] for name in AT_THRESHOLD}
    return {name: astuple(metric) for name, metric in every.items()}


def coverage(runs: int) -> None:
    cells = defaultdict(list)
    for prevalence, spread, design in product(PREVALENCES, SPREADS, DESIGNS):
        random = np.random.default_rng(2027)
        outcome, risk = population(prevalence, spread, random)
        threshold = float(np.quantile(risk, 1 - prevalence))
        truth = {name: value for name, (value, *_) in measured(Predictions.of(outcome, risk), threshold).items()}
        truth["prevalence"] = outcome.mean()
        stratum = np.digitize(risk, np.quantile(risk, STRATA))
        members = [np.flatnonzero(stratum == each) for each in range(len(DRAWN))]
        weight, limits = (
            np.repeat([len(own) / count for own, count in zip(members, DRAWN, strict=True)], DRAWN),
            defaultdict(list),
        )
        for _ in range(runs):
            rows, sampling = random.integers(POPULATION, size=CHARTS), Sampling(CHARTS)
            if design == "stratified":
                rows = np.concatenate([random.choice(own, count) for own, count in zip(members, DRAWN, strict=True)])
                sampling = Sampling.of(CHARTS, weight, stratum[rows])
            if not outcome[rows].any():
                continue
            predictions = Predictions.of(outcome[rows], risk[rows], sampling)
            for kind in ("default", "wald"):
                for name, (_, *own) in measured(predictions, threshold, kind == "wald").items():
                    limits[name, kind].append(own)
            others = risk[random.integers(POPULATION, size=10_000)]
            powered = prediction_powered(outcome[rows], risk[rows], sampling, others, threshold)
            for name in POWERED:
                limits[f"{name}, prediction-powered", "default"].append(astuple(powered[name])[1:])
        for (name, kind), own in limits.items():
            lower, upper = np.array(own)[~np.isnan(own).any(axis=1)].T
            true = truth[name.partition(",")[0]]
            cells[name, kind].append(
                (np.mean((lower <= true) & (true <= upper)), np.median(upper - lower), len(lower) / runs)
            )
    print(
        "| Metric | Mean coverage | Worst cell | Median width | Wald: mean | Wald: worst | Wald: "
        "width | Has an interval |\n|" + "---|" * 8
    )
    for name in dict.fromkeys(name for name, _ in cells):
        parts = []
        for kind in ("default", "wald"):
            own = np.array(cells.get((name, kind), np.zeros((0, 3))))
            parts += (
                [f"{own[:, 0].mean():.1%}", f"{own[:, 0].min():.1%}", f"{np.median(own[:, 1]):.3f}"]
                if len(own)
                else [""] * 3
            )
        print(f"| `{name}` | {' | '.join(parts)} | {np.array(cells[name, 'default'])[:, 2].min():.1%} |", flush=True)


def patients(size: int, random: np.random.Generator) -> pl.DataFrame:
    x = random.normal(size=(size, 8))
    outcome = random.random(size) < expit(x @ [1.5, 1, 0.7, 0.4, 0, 0, 0, 0] - 1)
    return pl.DataFrame(x, [f"x{each}" for each in range(8)]).with_columns(y=outcome)


def thresholds(runs: int) -> None:
    random = np.random.default_rng(2027)
    fresh = patients(50_000, random)
    print("\n| Method | Rows | Goal | PPV: quoted − fresh | Sensitivity: quoted − fresh |\n|" + "---|" * 5)
    for (method, size), goal in product(
        (("logistic", 250), ("logistic", 1000), ("forest", 400)), ("ppv=0.8", "sensitivity=0.9", "f1")
    ):
        study = {"data": {"predictors": ["x*"]}, "outcome": {"column": "y"}, "model": [{"method": method}]}
        gaps = []
        for _ in range(runs // (10 if method == "logistic" else 50)):
            results = run(
                study | {"validation": {"folds": 10}, "evaluation": {"goal": goal}}, data=patients(size, random)
            )
            flagged, quoted = predict(results.model, fresh)["class"] == 1, results.findings.decision.measures
            found = (flagged & fresh["y"]).sum()
            gaps.append(
                [
                    quoted["ppv"].estimate - found / flagged.sum(),
                    quoted["sensitivity"].estimate - found / fresh["y"].sum(),
                ]
            )
        means, errors = np.mean(gaps, axis=0), np.std(gaps, axis=0) / np.sqrt(len(gaps))
        print(
            f"| {method} | {size} | `{goal}` | "
            f"{' | '.join(f'{mean:+.3f} ± {error:.3f}' for mean, error in zip(means, errors, strict=True))} |",
            flush=True,
        )


def alarms(runs: int) -> None:
    random = np.random.default_rng(2027)
    print(
        "\n| Rows | Prevalence | Periods | False alarms | Alarms if the odds double in the last quarter of "
        "the time |\n|" + "---|" * 5
    )
    for size, prevalence, periods in ((1000, 0.05, 4), (2000, 0.3, 16), (20_000, 0.05, 48)):
        linear = random.normal(np.log(prevalence / (1 - prevalence)) - 0.35, 1, size)
        period, names, rates = np.arange(size) * periods // size, [""] * periods, []
        for shift, count in ((0, runs), (np.log(2), runs // 10)):
            true = expit(linear + shift * (period >= 0.75 * periods))
            each = (
                Ratios.of(Predictions.of(random.random(size) < true, expit(linear)), period, names)
                for _ in range(count)
            )
            rates.append(np.mean([drift_alarm(ratios, seed) is not None for seed, ratios in enumerate(each)]))
        print(f"| {size:,} | {prevalence} | {periods} | {rates[0]:.1%} | {rates[1]:.0%} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for simulation in (coverage, thresholds, alarms):
            if simulation.__name__ in sys.argv or not sys.argv[1:]:
                simulation(RUNS)
