"""Performance by subgroup, and by site with random-effects pooling."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from chart2model.cores import cached_property, side_by_side
from chart2model.errors import DataError
from chart2model.exports import ShownAsReport
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.assessment import Topic
from chart2model.metrics.disclosure import hidden_rows, is_small
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.metric import Metric, metrics_frame, metrics_json
from chart2model.metrics.pooling import Method, Pooled, Scale, pool
from chart2model.models.measuring import assess
from chart2model.models.predictors import natural_order
from chart2model.models.rows import Rows
from chart2model.tables.labels import LONGEST_LABEL_SHOWN, read_labels
from chart2model.tables.table import Table

MOST_GROUPS = 200
MISSING = "(missing)"
# The scale on which each metric is nearest normal across sites (Snell and others, 2018).
POOLED: dict[str, Scale] = {
    "c_statistic": "logit",
    "c_harrell": "logit",
    "rmse": "log",
    "calibration_slope": "plain",
    "calibration_intercept": "plain",
    "observed_to_expected": "log",
}
AT_THRESHOLD = ("sensitivity", "specificity", "ppv")


@dataclass(frozen=True)
class Grouping:
    column: str
    names: list[str]
    codes: Ints

    @classmethod
    def read(cls, table: Table, column: str, most: int = MOST_GROUPS) -> "Grouping":
        labels = read_labels(table, column, keep=["NA"])
        if len(labels.levels) > most or any(len(level) > 3 * LONGEST_LABEL_SHOWN for level in labels.levels):
            raise DataError(
                f'{table.source}, column "{column}" has {len(labels.levels):,} different values, or long ones. '
                f"Name a column of at most {most:,} groups. Put a measurement into bands first."
            )
        order = sorted(range(len(labels.levels)), key=lambda place: natural_order(labels.levels[place]))
        codes = np.append(np.argsort(order), len(order))[np.nan_to_num(labels.codes, nan=len(order)).astype(np.intp)]
        names = [labels.levels[place] for place in order] + [MISSING] * bool(np.isnan(labels.codes).any())
        return cls(column, names, codes.astype(np.intp))

    def members(self) -> Iterator[tuple[str, Ints]]:
        order = np.argsort(self.codes, kind="stable")
        return zip(
            self.names, np.split(order, np.cumsum(np.bincount(self.codes, minlength=len(self.names)))[:-1]), strict=True
        )


@dataclass(frozen=True)
class Group:
    name: str
    n: int
    counts: tuple[int, int]  # patients with the event, and without
    metrics: dict[str, Metric] = field(default_factory=dict)
    standard_errors: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: str, rows: Rows, predicted: Floats, threshold: float | None = None, wald: bool = False
    ) -> "Group":
        among = rows.sampling.patients_among
        counts = (among(rows.outcome), among(~rows.outcome)) if rows.target.is_risk else (0, rows.sampling.patients)
        is_measurable = rows.sampling.patients > 2 and not np.isnan(predicted).any()
        if (
            not is_measurable
            or (rows.follow_up and not rows.observed.cases.any())
            or (rows.target.levels and not rows.has_every_outcome)
        ):
            return cls(name, len(rows), counts)
        found = assess(rows, predicted)
        if isinstance(found, Evaluation):
            found = found.with_wald(wald)
        statistics = {
            key: found.statistics[key]
            for key in dict.fromkeys((*POOLED, *found.headline[:1]))
            if key in found.statistics
        }
        metrics = {key: statistic.metric() for key, statistic in statistics.items()}
        if threshold is not None and isinstance(found, Evaluation) and len(found.predictions.risk):
            table = found.at_thresholds(np.array([threshold]))
            metrics |= {key: table.share(key)[0] for key in AT_THRESHOLD}
        errors = {
            key: statistic.standard_error() if math.isfinite(statistic.value) else math.nan
            for key, statistic in statistics.items()
        }
        return cls(name, len(rows), counts, metrics, errors)

    def to_dict(self, hidden: bool) -> dict[str, Any]:
        metrics = metrics_json(self.metrics)
        return {"name": self.name} | ({} if hidden else {"n": self.n, "events": self.counts[0], "metrics": metrics})


def measured(
    grouping: Grouping, rows: Rows, predicted: Floats, threshold: float | None = None, wald: bool = False
) -> list[Group]:
    def one(member: tuple[str, Ints]) -> Group:
        name, index = member
        return Group.of(name, rows.take(index), predicted[index], threshold, wald)

    members = [(name, index) for name, index in grouping.members() if len(index)]
    return list(side_by_side(one, members, len(rows) // len(members)))


def hidden_groups(groups: Sequence[Group]) -> Bools:
    return hidden_rows(np.array([group.counts for group in groups]))


@dataclass(frozen=True)
class Subgroups(Topic):
    key = "subgroups"

    by_column: Mapping[str, list[Group]]
    threshold: float | None

    def to_json(self, shareable: bool) -> dict[str, Any]:
        return {
            column: [
                group.to_dict(shareable and hidden) for group, hidden in zip(groups, hidden_groups(groups), strict=True)
            ]
            for column, groups in self.by_column.items()
        }


@dataclass(frozen=True)
class Sites(Topic, ShownAsReport):
    key = "sites"

    groups: list[Group]
    method: Method = "reml-hartung-knapp"
    left_out_in_turn: bool = False  # each site was predicted by a model developed on the others
    hides: bool = True  # not where each site has already shared its figures

    @cached_property
    def pooled(self) -> dict[str, Pooled]:
        found = {}
        for name, scale in POOLED.items():
            own = [group for group in self.groups if name in group.standard_errors]
            with suppress(DataError):
                estimates = [group.metrics[name].estimate for group in own]
                found[name] = pool(estimates, [group.standard_errors[name] for group in own], scale, self.method)
        return found

    def to_frame(self) -> pl.DataFrame:
        pooled = metrics_frame({name: each.mean for name, each in self.pooled.items()}, site="(pooled)")
        return pl.concat([*(metrics_frame(each.metrics, site=each.name) for each in self.groups), pooled])

    @property
    def hidden(self) -> Bools:
        return hidden_groups(self.groups) & self.hides

    @property
    def worries(self) -> list[str]:
        found, fewest = [], min((each.sites for each in self.pooled.values()), default=0)
        if fewest < len(self.groups):
            found.append(
                f"{len(self.groups) - fewest} of {len(self.groups)} sites have too few events for some "
                "metric, and are not pooled in it."
            )
        ratio = self.pooled.get("observed_to_expected")
        if ratio and ratio.tau2 > 0 and ratio.sites > 4 and (ratio.new_site[0] < 0.8 or ratio.new_site[1] > 1.25):
            low, high = ratio.new_site
            found.append(
                f"At a new site, observed over expected may lie anywhere from {low:.2f} to {high:.2f}. "
                "Recalibrate there before use."
            )
        return found

    def to_json(self, shareable: bool) -> dict[str, Any]:
        return {
            "method": self.method,
            "left_out_in_turn": self.left_out_in_turn,
            "pooled": {name: each.to_dict() for name, each in self.pooled.items()},
            "each": [
                group.to_dict(shareable and hidden) for group, hidden in zip(self.groups, self.hidden, strict=True)
            ],
        }


@dataclass(frozen=True)
class HeldBack(Topic):
    """A model developed without some sites, or without the latest patients, and tested on them."""

    key = "held_back"

    groups: list[Group]

    def to_json(self, shareable: bool) -> list[dict[str, Any]]:
        return [group.to_dict(shareable and bool(is_small(np.array(group.counts)).any())) for group in self.groups]
