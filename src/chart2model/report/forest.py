"""The scale of the small forest plot that runs down the table of odds ratios."""

import math
from collections.abc import Sequence
from dataclasses import astuple

from chart2model.metrics.metric import Metric

LEFT, RIGHT = 12, 188  # pixels
WIDEST = 100.0


class Forest:
    def __init__(self, ratios: Sequence[Metric]) -> None:
        limits = [limit for ratio in ratios for limit in astuple(ratio) if math.isfinite(limit)]
        self.low, self.high = max(min([0.5, *limits]), 1 / WIDEST), min(max([2, *limits]), WIDEST)
        ticks = (
            (0.01, 0.1, 1, 10, 100) if self.high / self.low > 150 else (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
        )
        self.ticks = [tick for tick in ticks if self.low <= tick <= self.high]

    def place(self, ratio: float) -> float:
        along = math.log(min(max(ratio, self.low), self.high) / self.low) / math.log(self.high / self.low)
        return round(LEFT + along * (RIGHT - LEFT), 1)

    def places(self, ratio: Metric) -> list[float | None]:
        """Of the lower limit, the estimate and the upper. Without an interval, all are the estimate's."""
        parts = [part if math.isfinite(part) else ratio.estimate for part in (ratio.lower, ratio.estimate, ratio.upper)]
        return [self.place(part) if math.isfinite(sum(parts)) else None for part in parts]
