"""How far patients' predictions move when the model is refitted, in groups that show no single patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles
from chart2model.metrics.disclosure import rounded
from chart2model.models.rows import Rows

PATIENTS_PER_GROUP, MOST_GROUPS = 20, 10


@dataclass(frozen=True)
class Instability:
    mean: float
    ninetieth: float
    predicted: Floats  # the mean in each group; with levels, of the likeliest one's chance
    moved: Floats  # the 10th, 50th and 90th percentiles in each group

    @classmethod
    def of(cls, rows: Rows, predicted: Floats, drift: Floats) -> "Instability":
        predicted, mass = predicted.reshape(len(rows), -1).max(axis=1), rows.sampling.mass
        count = int(np.clip(rows.sampling.patients // PATIENTS_PER_GROUP, 1, MOST_GROUPS))
        groups = np.array_split(np.argsort(predicted, kind="stable"), count)
        moved = [quantiles(drift[group], [0.1, 0.5, 0.9], mass[group] / mass[group].mean()) for group in groups]
        return cls(
            rounded(rows.sampling.mean(drift), 3),
            rounded(quantiles(drift, [0.9], mass)[0]),
            np.array([np.average(predicted[group], weights=mass[group]) for group in groups]),
            np.vectorize(rounded)(np.array(moved).T),
        )

    def to_dict(self) -> dict[str, Any]:
        return {"mean": self.mean, "percentile_90": self.ninetieth}
