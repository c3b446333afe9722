"""Is the headline c-statistic honest under default settings? On noise it should be 0.5, and on signal unbiased.

Noise is 153 cases, 83 non-cases and 500 features. Signal is 1,000 rows of 20 features with curves and an interaction,
and the bias is against the saved model's c-statistic on 20,000 fresh rows. It takes about half an hour.
Usage: models_honesty.py noise|signal [SEEDS [METHOD ...]]
"""

import sys

import numpy as np
import polars as pl

from chart2model import c_statistic, predict, run

METHODS = ["logistic", "lasso", "ridge", "elastic-net", "additive", "forest", "boosting", "neural-network", "svm"]
METHODS += ["super-learner", "default-library"]


def as_table(x, y):
    return pl.DataFrame({"y": y} | {f"x{number}": column for number, column in enumerate(x)})


def noise(seed):
    return as_table(np.random.default_rng(seed).normal(size=(500, 236)), np.arange(236) < 153)


def signal(seed, size):
    random = np.random.default_rng([seed, size])
    x = random.normal(size=(20, size))
    log_odds = -1 + 0.8 * x[0] - 0.5 * x[1] + 0.3 * x[2] + 0.4 * (x[3] ** 2 - 1) + 0.5 * x[4] * x[5]
    return as_table(x, random.random(size) < 1 / (1 + np.exp(-log_odds)))


def headline(table, method, seed):
    models = [] if method == "default-library" else [{"method": method}]
    if method == "logistic" and table.width > table.height:
        models[0]["screen"] = "univariate"  # it refuses more parameters than rows
    study = {"data": {"predictors": ["x*"]}, "outcome": {"column": "y"}, "model": models}
    results = run(study, data=table, seed=seed)
    return results.performance["c_statistic"].estimate, results.model


def on_noise(method, seed):
    return headline(noise(seed), method, seed)[0]


def on_signal(method, seed):
    (estimate, model), fresh = headline(signal(seed, 1000), method, seed), signal(seed, 20_000)
    return estimate - c_statistic(fresh["y"], predict(model, fresh)["risk"]).estimate


def main(kind="noise", seeds="20", *methods):
    measure, title = {"noise": (on_noise, "Mean c-statistic"), "signal": (on_signal, "Mean bias")}[kind]
    print(f"| Method | {title} | Standard error |\n|---|---|---|")
    for method in methods or METHODS:
        values = [measure(method, seed) for seed in range(int(seeds))]
        error = np.std(values) / np.sqrt(max(len(values) - 1, 1))
        print(f"| {method} | {np.mean(values):.3f} | {error:.3f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
