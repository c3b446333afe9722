"""How many parameters a study's models would consider, before any is fitted."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from math import prod

from chart2model.models.recipe import Recipe
from chart2model.models.shaped import Shaped
from chart2model.tables.table import fold


def matching(patterns: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Until there are data, a pattern stands for one predictor."""
    found = []
    for pattern in patterns:
        wanted = fold(pattern).replace("[", "[[]").replace("?", "[?]")
        matches = [name for name in columns if fnmatchcase(fold(name), wanted)] if "*" in pattern else []
        found += matches or [pattern]
    return list(dict.fromkeys(found))


def parameters_of(recipe: Recipe, names: list[str], width: Callable[[str], int]) -> int:
    """`width` is a predictor's number of parameters as it stands: 1, or one less than its levels."""
    if not isinstance(recipe, Shaped):
        return sum(map(width, names))
    knots = {name: asked if isinstance(asked, int) else len(asked) for name, asked in recipe.splines.items()}
    return sum(prod(knots[name] - 1 if name in knots else width(name) for name in term) for term in recipe.terms(names))
