"""The gold standard: each sampled chart's label and weight, and how far the charts without a label could move it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from chart2model.errors import DataError, counted
from chart2model.fitting.arrays import Floats
from chart2model.metrics.metric import Metric, finite
from chart2model.metrics.proportions import exact_proportion
from chart2model.review.form import CANNOT_TELL, CASE, NOT_A_CASE, UNREVIEWABLE
from chart2model.review.frame import KEYS, read_candidates
from chart2model.review.store import Row, Store

DISPUTED, WAITING = "awaiting adjudication", "not yet reviewed"
REVIEWS = ("first", "second", "check")


def settled(tasks: Sequence[Row]) -> str:
    """A chart's label, from its finished tasks."""
    if decided := [task["label"] for task in tasks if task["kind"] in ("adjudication", "key")]:
        return decided[0]
    reviews = [task for task in tasks if task["kind"] in REVIEWS]
    labels = {task["label"] for task in reviews}
    if len(labels) > 1 or CANNOT_TELL in labels or any(task["difficult"] for task in reviews):
        return DISPUTED
    return labels.pop() if labels else WAITING


def finished_by_chart(store: Store) -> dict[int, list[Row]]:
    found = defaultdict(list)
    for task in store.rows("SELECT chart, kind, label, difficult, reviewer FROM tasks WHERE label IS NOT NULL"):
        found[task["chart"]].append(task)
    return found


def with_labels(store: Store, candidates: pl.DataFrame) -> pl.DataFrame:
    labels = [(chart, settled(tasks)) for chart, tasks in finished_by_chart(store).items()]
    known = pl.DataFrame(labels, {"chart": pl.Int64, "label": pl.String}, orient="row")
    joined = candidates.join(known, on="chart", how="left", maintain_order="left")
    return joined.with_columns(pl.col("label").fill_null(WAITING))


@dataclass(frozen=True)
class GoldStandard:
    candidates: pl.DataFrame  # as `read_candidates` gives them, with a `label`

    @classmethod
    def of(cls, store: Store) -> "GoldStandard":
        return cls(with_labels(store, read_candidates(store)))

    @cached_property
    def charts(self) -> pl.DataFrame:
        """Those of the evaluation. `weight` lets the labelled charts of a stratum stand for all of it."""
        case = pl.col("label").replace_strict({CASE: 1, NOT_A_CASE: 0}, default=None, return_dtype=pl.Int8)
        rows = self.candidates.filter("present").with_columns(size=pl.len().over("stratum"), case=case)
        rows = rows.filter(pl.col("purpose") == "evaluation").sort("chart")
        weight = pl.when(pl.col("case").is_not_null()).then(pl.col("size") / pl.col("case").count().over("stratum"))
        return rows.with_columns(probability=pl.len().over("stratum") / pl.col("size"), weight=weight)

    @cached_property
    def strata(self) -> pl.DataFrame:
        drawn = self.charts.group_by("stratum").agg(
            drawn=pl.len(), labelled=pl.col("case").count(), cases=pl.col("case").cast(pl.UInt32).sum()
        )
        sizes = self.candidates.filter("present").group_by("stratum", "stratum_name", "outside").len("size")
        table = sizes.join(drawn, on="stratum", how="left").fill_null(0).sort("stratum")
        return table.drop("stratum").rename({"stratum_name": "stratum"})

    def sample(self) -> pl.DataFrame:
        """As drawn: `weight` is 1 over the chance of being drawn."""
        named = self.charts.with_columns(
            pl.col("index_date").str.to_date(), stratum="stratum_name", weight=1 / pl.col("probability")
        )
        return named.select(*KEYS, "stratum", "weight", "probability", "chart", "wave")

    def labels(self) -> pl.DataFrame:
        named = self.charts.with_columns(pl.col("index_date").str.to_date(), stratum="stratum_name")
        named = named.with_columns(pl.when(~pl.col("outside")).then(pl.col("case", "weight")))  # as `run` leaves them
        if self.unrepresented:  # the weights would stand for part of the cohort, and pass for all of it
            named = named.with_columns(weight=pl.lit(None, pl.Float64))
        return named.select(*KEYS, "case", "label", "stratum", "weight", "probability", "chart", "wave", "outside")

    @property
    def unrepresented(self) -> list[str]:
        return self.strata.filter(~pl.col("outside"), labelled=0)["stratum"].to_list()

    def refuse_gaps(self) -> None:
        if names := self.unrepresented:
            raise DataError(
                f'No chart of the stratum "{names[0]}" has a label yet, so nothing stands for its patients. '
                "Finish the review, or draw another wave. chart2model review status shows where it stands."
            )

    @property
    def prevalence(self) -> Metric:
        """Among the cohort. Its interval is Korn and Graubard's, which holds when strata show no case."""
        if self.unrepresented or self.strata.is_empty():
            return Metric(math.nan)
        return _stratified_share(self.strata.filter(~pl.col("outside")))

    @property
    def entry_sensitivity(self) -> Metric | None:
        """The share that the entry rule finds, of the cases who meet it or the wider rule."""
        beyond, inside = self.strata.filter("outside"), self.prevalence
        if beyond.is_empty() or (beyond["labelled"] == 0).any() or not inside.estimate > 0:
            return None
        missed, sizes = _stratified_share(beyond), dict(self.strata.group_by("outside").agg(pl.sum("size")).rows())
        # The limits of a ratio from those of its two parts (Donner and Zou, 2012).
        product = missed.estimate * inside.estimate

        def ratio(top: float, bottom: float, sign: int) -> float:
            top, bottom = top * (2 * missed.estimate - top), bottom * (2 * inside.estimate - bottom)
            return (product + sign * math.sqrt(max(product**2 - top * bottom, 0))) / bottom if bottom else 0

        ratios = (
            missed.estimate / inside.estimate,
            ratio(missed.upper, inside.lower, 1),
            ratio(missed.lower, inside.upper, -1),
        )
        return Metric(*(1 / (1 + sizes[True] / sizes[False] * each) for each in ratios))

    @cached_property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """The least and greatest that each estimate would be, whatever the truth about the charts with no label."""
        rows = self.charts.filter(~pl.col("outside"))
        weight, case = 1 / rows["probability"].to_numpy(), rows["case"].cast(pl.Float64).to_numpy()
        flagged = rows["flagged"].fill_null(False).to_numpy()

        def extreme(if_flagged: int, if_not: int) -> dict[str, float]:
            cases = weight * np.where(np.isnan(case), np.where(flagged, if_flagged, if_not), case)
            with np.errstate(invalid="ignore"):
                found = {"prevalence": cases.sum() / weight.sum()}
                if flagged.any():
                    found |= {"ppv": cases @ flagged / (weight @ flagged), "sensitivity": cases @ flagged / cases.sum()}
            return found

        low = extreme(0, 1) | {"prevalence": extreme(0, 0)["prevalence"]}
        high = extreme(1, 0) | {"prevalence": extreme(1, 1)["prevalence"]}
        return {name: (float(low[name]), float(high[name])) for name in low}

    def counts(self) -> dict[str, int]:
        labels = (CASE, NOT_A_CASE, CANNOT_TELL, UNREVIEWABLE, DISPUTED, WAITING)
        return {label: int((self.charts["label"] == label).sum()) for label in labels}

    def caveats(self) -> list[str]:
        """What a reader of any result from these labels must know."""
        found, inside = [], self.charts.filter(~pl.col("outside"))
        if unknown := inside["case"].null_count():
            reasons = ", ".join(inside.filter(pl.col("case").is_null())["label"].unique().sort())
            low, high = self.bounds["prevalence"]
            text = (
                f"Of {counted(inside.height, 'sampled chart')}, {unknown:,} had no label ({reasons}). The rest of "
                f"each stratum stand in for them. If they differ, prevalence could be from {low:.1%} to {high:.1%}, "
                f"and if all were missed cases, sensitivity would be {low / high if high else 1:.2f} times as large."
            )
            if "ppv" in self.bounds:
                ppv, sensitivity = ("{:.1%} to {:.1%}".format(*self.bounds[name]) for name in ("ppv", "sensitivity"))
                text += f" The rule aimed at in sampling could have a PPV of {ppv}, and a sensitivity of {sensitivity}."
            found.append(text)
        if entry := self.entry_sensitivity:
            found.append(
                f"The entry rule finds {entry:.0%} of the cases who meet it or the wider rule. "
                "Multiply a sensitivity among candidates by that."
            )
        return found

    def to_dict(self) -> dict[str, Any]:
        entry = self.entry_sensitivity
        return {
            "n": self.charts.height,
            "labels": self.counts(),
            "strata": self.strata.to_dicts(),
            "prevalence": self.prevalence.to_dict(),
            "entry_rule_sensitivity": entry and entry.to_dict(),
            "bounds": {name: list(map(finite, ends)) for name, ends in self.bounds.items()},
        }


def _stratified_share(strata: pl.DataFrame) -> Metric:
    return stratified_share(*(strata[name].to_numpy().astype(float) for name in ("size", "labelled", "cases")))


def stratified_share(size: Floats, labelled: Floats, cases: Floats) -> Metric:
    share, own = size / size.sum(), cases / labelled
    estimate, variance = float(share @ own), float(share**2 @ (own * (1 - own) / labelled))
    effective = estimate * (1 - estimate) / variance if variance > 0 else 1 / float(share**2 @ (1 / labelled))
    return exact_proportion(estimate * effective, effective)  # type: ignore[arg-type]
