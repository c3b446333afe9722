"""Splines and interactions, as a study file asks for them."""

import re
from itertools import combinations, pairwise
from typing import Annotated, Any

from pydantic import Field, field_validator

from chart2model.errors import StudyError, suggestion
from chart2model.fitting.splines import default_knots
from chart2model.models.predictors import Category
from chart2model.models.procedure import Procedure
from chart2model.models.rows import Rows
from chart2model.models.terms import Expansion, Term, term_name


class Shaped(Procedure):
    """A recipe whose terms the user shapes."""

    splines: dict[str, int | list[float]] = Field(default_factory=dict)
    interactions: list[Annotated[list[str], Field(min_length=2)]] = Field(default_factory=list)

    @field_validator("interactions", mode="before")
    @classmethod
    def _split_products(cls, interactions: Any) -> Any:
        if not isinstance(interactions, list):
            return interactions
        return [re.split(r"\s*[:*]\s*", each.strip()) if isinstance(each, str) else each for each in interactions]

    @field_validator("splines")
    @classmethod
    def _check_knots(cls, splines: dict[str, int | list[float]]) -> dict[str, int | list[float]]:
        for name, knots in splines.items():
            if not (
                3 <= knots <= 7
                if isinstance(knots, int)
                else len(knots) >= 3 and all(a < b for a, b in pairwise(knots))
            ):
                raise ValueError(f'give "{name}" from 3 to 7 knots, or list at least three in rising order')
        return splines

    def curved(self) -> dict[str, list[str]]:
        """The predictors that each key bends."""
        return {"splines": list(self.splines)}

    def parameters_of(self, rows: Rows, names: list[str]) -> int:
        for key, used in (self.curved() | {"interactions": [n for each in self.interactions for n in each]}).items():
            for name in used:
                if name not in names:
                    raise StudyError(
                        f'Model "{self.title}": {key} names "{name}", which is not one of its predictors.'
                        + suggestion(name, names)
                    )
                if key != "interactions" and isinstance(rows.predictors[name], Category):
                    raise StudyError(f'Model "{self.title}": "{name}" holds categories, so it cannot be in {key}.')
        expansion = Expansion(rows.predictors, self.knots(rows, names))
        return sum(len(expansion.names(term)) for term in self.terms(names))

    def describe_terms(self) -> str:
        text = f", with restricted cubic splines for {', '.join(self.splines)}" if self.splines else ""
        if self.interactions:
            text += f", and the interactions {', '.join(term_name(tuple(each)) for each in self.interactions)}"
        return text

    def terms(self, names: list[str]) -> list[Term]:
        products = [sorted(set(each) & set(names), key=names.index) for each in self.interactions]
        joint = [term for each in products for size in range(2, len(each) + 1) for term in combinations(each, size)]
        return [(name,) for name in names] + sorted(dict.fromkeys(joint), key=len)

    def knots(self, rows: Rows, names: list[str]) -> dict[str, list[float]]:
        knots = {
            name: default_knots(*rows.columns[name].tally(rows.sampling.copies), asked)
            if isinstance(asked, int)
            else asked
            for name, asked in self.splines.items()
            if name in names
        }
        return {name: places for name, places in knots.items() if places}
