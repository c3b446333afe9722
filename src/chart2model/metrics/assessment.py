"""What is measured about predictions of any kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from chart2model.cores import cached_property
from chart2model.errors import counted
from chart2model.exports import ShownAsReport
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.metric import Metric, Statistic, metrics_frame, metrics_json
from chart2model.tables.table import Origin


@dataclass(frozen=True)
class Summary:
    """Metrics, however they were estimated."""

    metrics: dict[str, Metric]

    def metrics_dict(self) -> dict[str, Any]:
        return metrics_json(self.metrics)


class Topic(ABC):
    """The answer to a further question about some predictions, such as how they do in subgroups."""

    key: ClassVar[str]  # in JSON

    @abstractmethod
    def to_json(self, shareable: bool) -> Any:
        """If `shareable`, small counts are hidden."""

    @property
    def worries(self) -> list[str]:
        return []


@dataclass(frozen=True, kw_only=True)
class Assessment(ShownAsReport, ABC):
    """The performance of predictions taken as given. Each part is worked out when it is first used."""

    headline: ClassVar[tuple[str, ...]]  # the metrics to lead with; the first is the one that sums it up
    # Pooling folds would rank one model's predictions against another's, which biases these downwards.
    ranking: ClassVar[tuple[str, ...]]

    left_out: dict[str, int] = field(default_factory=dict)  # rows, by reason
    remarks: Sequence[str] = ()
    source: Origin | None = None
    outcome: str = "the event"
    topics: Sequence[Topic] = ()

    @property
    @abstractmethod
    def sampling(self) -> Sampling: ...

    @cached_property
    @abstractmethod
    def statistics(self) -> dict[str, Statistic]:
        """Those that keep their meaning from one sample to the next, and so can be validated."""

    @cached_property
    @abstractmethod
    def performance(self) -> Summary: ...

    @property
    def n(self) -> int:
        return self.sampling.size

    @property
    def metrics(self) -> dict[str, Metric]:
        return self.performance.metrics

    @property
    def notes(self) -> list[str]:
        """What a reader needs to know before quoting the numbers."""
        worries = (each for topic in self.topics for each in topic.worries)
        return [*rows_left_out(self.left_out), *self.remarks, *self.cautions(), *worries]

    def cautions(self) -> list[str]:
        return []

    def to_frame(self) -> pl.DataFrame:
        return metrics_frame(self.metrics)

    def to_dict(self) -> dict[str, Any]:
        """Exact, small counts included. What is meant for sharing is the report."""
        return {
            "n": self.n,
            "patients": self.sampling.patients,
            "left_out": self.left_out,
            "metrics": self.performance.metrics_dict(),
            "notes": self.notes,
            **{topic.key: topic.to_json(shareable=False) for topic in self.topics},
        }


def as_metrics(statistics: dict[str, Statistic]) -> dict[str, Metric]:
    return {name: statistic.metric() for name, statistic in statistics.items()}


def rows_left_out(counts: dict[str, int]) -> list[str]:
    return [f"{counted(count, 'row')} left out: {reason}." for reason, count in counts.items()]
