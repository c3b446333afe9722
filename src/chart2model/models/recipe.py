"""A recipe is the whole procedure that turns rows into a model. Validation knows nothing else."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from chart2model.fitting.arrays import Floats
from chart2model.models.document import Document
from chart2model.models.explanation import Explanation
from chart2model.models.model import Model
from chart2model.models.rows import Rows


class Notice(StrEnum):
    """Something that happened in a fit. Validation counts the resamples in which it did."""

    SEPARATION = "showed separation, so Firth's method was used"
    ABSENT_LEVEL = "lacked a rare level of a predictor"
    ONE_OUTCOME = "held only one outcome, and could not be used"
    ONE_OUTCOME_HELD_OUT = "held out only one outcome, and gave no measure of discrimination"
    NOT_CONVERGED = "did not converge, and could not be used"
    NO_SLOPE = "gave no calibration slope"


@dataclass(frozen=True)
class Fitted:
    name: str
    model: Model
    explain: Callable[[], Explanation]  # too slow for every resample
    notices: frozenset[Notice] = frozenset()
    warm_start: Any = None  # lets the same recipe fit similar rows faster, to the same answer

    def risk(self, rows: Rows) -> Floats:
        return self.model.risk(rows.columns, len(rows))


class Recipe(Document):
    """Its fields are the keys of a `[[model]]` in a study file."""

    name: str = ""
    method: str
    predictors: list[str] | None = None  # by default, all that the rows have

    @property
    def title(self) -> str:
        return self.name or self.method

    def candidates(self, rows: Rows) -> list[str]:
        return list(rows.predictors) if self.predictors is None else self.predictors

    @abstractmethod
    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        """Raises `FitError` if there is no fit. `like` is this recipe's fit to the whole study, during resampling."""

    @abstractmethod
    def parameters_considered(self, rows: Rows) -> int:
        """Before any selection, and not counting the intercept. Raises `StudyError` if the rows do not suit."""

    @abstractmethod
    def describe(self) -> str:
        """The procedure, for a paper's methods section."""
