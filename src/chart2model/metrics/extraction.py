"""How well extracted classes match abstracted ones, class by class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.kappa import Agreement
from chart2model.metrics.metric import Metric, Statistic, metrics_json
from chart2model.metrics.thresholds import Thresholds

WITHIN, OUTSIDE = "(value)", "(value too far off)"  # the classes of a comparison within a tolerance
BY_CLASS = ("sensitivity", "specificity", "ppv", "npv", "accuracy")


@dataclass(frozen=True)
class ClassAgreement:
    names: list[str]
    confusion: Ints  # rows, by reference class and extracted class
    metrics: dict[str, Metric]
    classes: dict[str, dict[str, Metric]]  # each against all the others

    @property
    def n(self) -> int:
        return int(self.confusion.sum())

    def to_dict(self) -> dict[str, Any]:
        table = {
            name: dict(zip(self.names, row, strict=True))
            for name, row in zip(self.names, self.confusion.tolist(), strict=True)
        }
        classes = {name: metrics_json(metrics) for name, metrics in self.classes.items()}
        return {"n": self.n, "metrics": metrics_json(self.metrics), "classes": classes, "confusion": table}


def class_agreement(names: Sequence[str], truth: Ints, given: Ints, sampling: Sampling, missing: str) -> ClassAgreement:
    """`truth` and `given` are positions in `names`. The class called `missing` counts like any other."""
    cell = truth * len(names) + given
    counts = np.bincount(cell, minlength=len(names) ** 2).reshape(len(names), -1)
    cell, sampling = sampling.pooled(cell)
    truth, given = np.divmod(cell, len(names))
    used = np.flatnonzero(counts.any(axis=0) | counts.any(axis=1))
    present = np.array(names)[given] != missing

    def share(part: Bools, whole: Bools) -> Metric:
        return Thresholds.of_classes(whole, part, sampling).share("sensitivity")[0]

    everyone = np.ones(len(truth), bool)
    metrics = {"accuracy": share(truth == given, everyone), "kappa": Agreement(truth, given, sampling).interval()}
    if not present.all():
        metrics |= {"extracted": share(present, everyone), "accuracy_where_extracted": share(truth == given, present)}
    classes = {}
    for code in used[counts[used].any(axis=1) | (np.array(names)[used] != missing)].tolist():
        table = Thresholds.of_classes(truth == code, given == code, sampling)
        classes[names[code]] = {name: table.share(name)[0] for name in BY_CLASS} | {"f1": table.f_beta(1)[0]}
    if OUTSIDE in names and WITHIN in classes:
        # A value that is too far off is both a miss and a false extraction.
        right, sought = (truth == given) & present, np.array(names)[truth] == WITHIN
        classes.pop(OUTSIDE, None)
        classes[WITHIN] |= {"ppv": share(right, present), "f1": _f1(right, sought * 1.0 + present, sampling)}
    return ClassAgreement([names[code] for code in used.tolist()], counts[np.ix_(used, used)], metrics, classes)


def _f1(right: Bools, sought_and_given: Floats, sampling: Sampling) -> Metric:
    total = sampling.mean(sought_and_given)
    value = 2 * sampling.mean(right) / total
    error = sampling.standard_error_of_mean(2 * right - value * sought_and_given) / total
    return Statistic(value, lambda: error, "logit", (0, 1)).metric() if 0 < value < 1 else Metric(value)
