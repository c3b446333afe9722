"""The steps that any method may take before its own: strata, pre-processing and screening."""

from abc import abstractmethod
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar, Self

from pydantic import Field, model_validator

from chart2model.errors import StudyError, suggestion
from chart2model.models.learners.preprocessing import preprocessed
from chart2model.models.learners.screening import SCREEN_NAMES, WITHOUT_LABELS, Screen, screened
from chart2model.models.predictors import Category
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows
from chart2model.models.strata import fit_by_stratum, stratum_names


class Procedure(Recipe):
    is_learner: ClassVar[bool] = False  # a learner's predictors are all pre-processed; a regression's, if automatic

    by: str | None = None
    cuts: list[float] = Field(default_factory=list)
    preprocess: bool | None = None
    screen: Screen | None = None
    keep: int | None = Field(default=None, ge=1)
    silver: list[str] = Field(default_factory=list)

    @abstractmethod
    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        """The method itself, on the predictors that are left."""

    @abstractmethod
    def describe_fit(self) -> str: ...

    def parameters_of(self, rows: Rows, names: list[str]) -> int:
        predictors = (rows.predictors[name] for name in names)
        return sum(len(each.levels) - 1 if isinstance(each, Category) else 1 for each in predictors)

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.cuts and (not self.by or any(a >= b for a, b in pairwise(self.cuts))):
            raise ValueError('cuts must rise, and need a column to cut, as in by = "age"')
        if self.keep and self.screen in (None, *WITHOUT_LABELS):
            raise ValueError('keep has no effect without a screen that ranks. Add screen = "univariate", or remove it')
        if not self.uses_labels and self.screen not in (None, *WITHOUT_LABELS):
            raise ValueError('PheNorm sees no labels, and this screen needs them. Use screen = "safe" or "afep"')
        if not self.uses_labels and self.by:
            raise ValueError("PheNorm is fitted to all rows at once. Remove by, and run a study for each stratum")
        if (self.screen in WITHOUT_LABELS or not self.uses_labels) != bool(self.silver):
            raise ValueError(
                'PheNorm and the screens "safe" and "afep", and nothing else, need silver = [...]: the counts of the '
                "main code and of its mentions"
            )
        return self

    @property
    def also_reads(self) -> list[str]:
        return [*([self.by] if self.by else []), *self.silver]

    @property
    def counts(self) -> list[str]:
        return [*self.silver, *(self.predictors or [])] if self.silver else []

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        if self.by:
            names = [name for name in self.candidates(rows) if name != self.by or self.cuts]
            within = self.model_copy(update={"by": None, "cuts": [], "predictors": names})
            return fit_by_stratum(within, self.by, self.cuts, rows, like)
        names = self.candidates(rows)
        wanted = self.is_learner if self.preprocess is None else self.preprocess
        subject = [name for name in names if wanted or (self.preprocess is None and name in rows.provenance.automatic)]
        dropped = preprocessed(rows, subject, like is not None)
        names = [name for name in names if name not in dropped]
        if self.screen:
            names = screened(rows, names, self.screen, self.keep, self.silver, self.seed, like is not None)
        fitted = self.fit_to(rows, names, like)
        return replace(fitted, explain=lambda: replace(fitted.explain(), dropped=dropped))

    def parameters_considered(self, rows: Rows) -> int:
        for name in self.also_reads:
            if name not in rows.predictors:
                raise StudyError(
                    f'Model "{self.title}": there is no column "{name}".{suggestion(name, rows.predictors)}'
                )
        if self.screen and rows.target.type == "multinomial":
            raise StudyError(f'Model "{self.title}": a screen needs an outcome with an order. Remove screen.')
        if self.by and isinstance(rows.predictors[self.by], Category) == bool(self.cuts):
            raise StudyError(
                f'Model "{self.title}": by names "{self.by}". For numbers, say where to cut them, as in cuts = [18]. '
                "For categories, leave cuts out."
            )
        strata = len(stratum_names(rows.predictors[self.by], self.cuts)) if self.by else 1
        return strata * self.parameters_of(rows, self.candidates(rows))

    def describe(self) -> str:
        text = self.describe_fit()
        text += f" The predictors were first screened {SCREEN_NAMES[self.screen]}." if self.screen else ""
        return text + (f" There is a separate model for each stratum of {self.by}." if self.by else "")
