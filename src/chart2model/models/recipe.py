"""A recipe is the whole procedure that turns rows into a model. Validation knows nothing else."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from pydantic import Field

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.models.document import Document
from chart2model.models.explanation import Explanation
from chart2model.models.model import Model
from chart2model.models.rows import Rows


class Notice(StrEnum):
    """Something that happened in a fit. Validation counts the resamples in which it did."""

    SEPARATION = "showed separation, so a penalty was used"
    ABSENT_LEVEL = "lacked a rare level of a predictor"
    ONE_OUTCOME = "held only one outcome, and could not be used"
    ABSENT_OUTCOME = "lacked a level of the outcome, and could not be used"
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

    def predicted(self, rows: Rows) -> Floats:
        """The same, worked out once: for the study's own rows, which many steps ask about."""
        return rows.once(id(self.model), lambda: (self.model, self.risk(rows)))[1]


class Recipe(Document):
    """Its fields are the keys of a `[[model]]` in a study file."""

    outcomes: ClassVar[tuple[str, ...]] = ("binary",)
    opacity: ClassVar[int] = 0  # to a reader: 0 for an equation, 1 with many curves, 2 a black box, 3 several
    flexible: ClassVar[bool] = False  # whether it can memorise its rows, which the optimism bootstrap rewards
    uses_labels: ClassVar[bool] = True
    can_be_saved: ClassVar[bool] = True

    name: str = ""
    method: str
    predictors: list[str] | None = None  # by default, all that the rows have
    seed: int = Field(default=1, ge=0)  # for its own folds and draws; by default, the study's

    @property
    def title(self) -> str:
        return self.name or self.method

    @property
    def effort(self) -> float:
        """Roughly how many plain regressions one fit is worth."""
        return (100 if self.opacity > 2 else 20) if self.flexible else 1

    @property
    def also_reads(self) -> list[str]:
        """Columns that it needs besides its predictors."""
        return []

    @property
    def counts(self) -> list[str]:
        """Columns that it takes as counts, in every row of the table, with an outcome or not."""
        return []

    def check_outcome(self, kind: str) -> None:
        if kind not in self.outcomes:
            timed = self.outcomes == ("time-to-event",)
            raise StudyError(
                f'Model "{self.title}": method "{self.method}" is for a {" or ".join(self.outcomes)} outcome, and this '
                f"one is {kind}. " + ("Add time and horizon under [outcome]." if timed else "Choose another method.")
            )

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
