"""Simulated cohorts for the benchmarks, with every kind of outcome."""

import numpy as np
import polars as pl
from scipy.special import expit


def predictors(random, rows, width):
    """Each is correlated 0.5 with the one before it."""
    x = random.standard_normal((width, rows))
    for column in range(1, width):
        x[column] = 0.5 * x[column - 1] + np.sqrt(0.75) * x[column]
    return x


def cohort(rows, width=10, log_odds=-2.0, sites=30, last_day=3650):
    random = np.random.default_rng([rows, width])
    x, signals = predictors(random, rows, width), min(width, 20)
    signal = (-1.0) ** np.arange(signals) @ x[:: width // signals][:signals] * (1.6 / np.sqrt(signals))
    site = random.integers(sites, size=rows)
    signal += random.normal(0, 0.2, sites)[site]
    event, other, censored = (random.exponential(scale, rows) for scale in (np.exp(-signal) * 2, 5, 1))
    first = np.minimum.reduce([event, other, censored, np.ones(rows)])
    stratum = np.digitize(signal + random.normal(size=rows), [0, 1.5])
    columns = {
        "patient": random.integers(rows, size=rows),
        "died": (random.random(rows) < expit(log_odds + signal)).astype(int),
        "days": np.ceil(first * last_day).astype(int),
        "relapsed": (first == event).astype(int),
        "status": (first == event) + 2 * (first == other),
        "measure": (signal + random.normal(size=rows)).round(3),
        "grade": np.digitize(signal + random.logistic(size=rows), [-1.5, 0, 1, 2.5]),
        "risk": expit(log_odds + 1.1 * signal),
        "old_risk": expit(log_odds + signal + random.normal(0, 0.5, rows)),
        "stratum": stratum,
        "weight": np.array([20, 5, 1])[stratum],
        "site": np.char.add("site", site.astype(str)),
        "seen": np.datetime64("2019-01-01") + random.integers(1460, size=rows),
    }
    return pl.DataFrame(columns | {f"x{number}": each.round(4) for number, each in enumerate(x)})
