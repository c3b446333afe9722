"""Simulates the whole adaptive procedure beside a simple random sample: python benchmarks/review_sampling.py [RUNS]

Each run draws 200 of 20,000 charts in three waves, with the default settings. The score is normal in cases and in the
others, and the algorithm flags as many as are cases. Estimates and intervals are those that `run` and `status` give.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

from chart2model.fitting.sampling import Sampling
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.thresholds import Thresholds
from chart2model.review.allocation import Strata, next_wave
from chart2model.review.frame import stratified
from chart2model.review.gold import stratified_share
from chart2model.review.settings import ReviewSection

CANDIDATES, WAVES, DEFAULTS = 20_000, (70, 65, 65), ReviewSection()
CHARTS = sum(WAVES)
# Whether the algorithm is known when the charts are drawn, as a rule is, and what the design is aimed at.
DESIGNS = {"prevalence": (False, ["prevalence"]), "model": (False, DEFAULTS.aim), "rule": (True, DEFAULTS.aim)}


class Population:
    def __init__(self, prevalence: float, auc: float, random: np.random.Generator) -> None:
        apart = np.sqrt(2) * ndtri(auc)
        self.score = random.normal(size=CANDIDATES) + apart * (np.arange(CANDIDATES) < prevalence * CANDIDATES)
        self.risk = expit(logit(prevalence) + apart * self.score - apart**2 / 2)
        self.flagged = self.score > np.quantile(self.score, 1 - prevalence)
        found = self.risk[self.flagged]
        self.truth = {"prevalence": self.risk.mean(), "ppv": found.mean(), "sensitivity": found.sum() / self.risk.sum()}

    def strata(self, rule_is_known: bool) -> tuple[Strata, list[np.ndarray]]:
        flagged = pl.Series(self.flagged) if rule_is_known else pl.lit(None, pl.Boolean)
        rows = pl.DataFrame({"score": self.score}).with_columns(patient_id=0, index_date=0, flagged=flagged)
        rows = stratified(rows, [], DEFAULTS.prevalence, CHARTS, WAVES[0]).with_row_index()
        table = rows.group_by("stratum").agg("index", pl.mean("position", "flagged"), pl.len()).sort("stratum")
        size, none = table["len"].to_numpy().astype(int), np.zeros(table.height, int)
        shares = table["flagged"].to_numpy() if rule_is_known else None
        return Strata(size, table["position"].to_numpy(), shares, none, none, none), [
            m.to_numpy() for m in table["index"]
        ]

    def review(self, strata: Strata, members: list[np.ndarray], aims: list[str], random: np.random.Generator) -> dict:
        queues = [random.choice(own, min(len(own), CHARTS), replace=False) for own in members]
        labels = [random.random(len(queue)) < self.risk[queue] for queue in queues]
        for charts in WAVES:
            drawn = strata.drawn + next_wave(strata, charts, aims, DEFAULTS.prevalence)
            cases = np.array([own[:count].sum() for own, count in zip(labels, drawn, strict=True)])
            strata = replace(strata, drawn=drawn, labelled=drawn, cases=cases)
        rows, case = (
            np.concatenate([own[:n] for own, n in zip(each, drawn, strict=True)]) for each in (queues, labels)
        )
        found = {"prevalence": stratified_share(strata.size, drawn, cases)}
        if 0 < case.sum() < CHARTS:
            sampling = Sampling.of(CHARTS, (strata.size / drawn).repeat(drawn), np.arange(len(drawn)).repeat(drawn))
            table = Thresholds.of(Predictions.of(case, 0.25 + self.flagged[rows] / 2, sampling), np.array([0.5]))
            found |= {name: table.share(name)[0] for name in ("ppv", "sensitivity")}
        return found


def summary(runs: list[dict], name: str, truth: float) -> tuple[float, float, float, float]:
    """Relative bias, mean squared error, coverage and mean width, over the runs that gave an estimate."""
    parts = np.array([[run[name].estimate, run[name].lower, run[name].upper] for run in runs if name in run])
    estimate, lower, upper = parts[~np.isnan(parts[:, 0])].T
    covered = (lower <= truth) & (truth <= upper)
    return estimate.mean() / truth - 1, np.mean((estimate - truth) ** 2), covered.mean(), np.mean(upper - lower)


def main(runs: int, seed: int) -> None:
    print("| Prevalence | AUC | Aimed at | Estimate | Bias | Coverage | MSE ratio | Charts for the width of 200 |")
    print("|---|---|---|---|---|---|---|---|")
    for prevalence, auc in product((0.6, 0.3, 0.1, 0.05), (0.9, 0.75, 0.5)):
        random = np.random.default_rng([seed, int(100 * prevalence), int(100 * auc)])
        people, none = Population(prevalence, auc, random), np.zeros(1, int)
        whole = Strata(none + CANDIDATES, np.zeros(1), None, none, none, none), [np.arange(CANDIDATES)]
        simple = [people.review(*whole, ["prevalence"], random) for _ in range(runs)]
        for design, (rule_is_known, aims) in DESIGNS.items():
            strata = people.strata(rule_is_known)
            ours = [people.review(*strata, aims, random) for _ in range(runs)]
            for name in aims:
                bias, error, coverage, width = summary(ours, name, people.truth[name])
                _, simple_error, _, simple_width = summary(simple, name, people.truth[name])
                print(
                    f"| {prevalence} | {auc} | {design} | {name} | {bias:+.1%} | {coverage:.1%} "
                    f"| {error / simple_error:.2f} | {CHARTS * (width / simple_width) ** 2:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:] + ["4000", "1"][len(sys.argv) - 1 :]))
