"""Finds the columns that a study names, and types them."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from chart2model.cores import side_by_side
from chart2model.errors import DataError, StudyError, suggestion
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.sampling import Sampling
from chart2model.models.column import Column, Columns, SparseBlock, WideColumns
from chart2model.models.predictors import Category, Kind, Number, describe_sparse, read_predictor
from chart2model.models.recipe import Recipe
from chart2model.models.rows import Provenance, Rows
from chart2model.models.target import Target
from chart2model.study.file import Study
from chart2model.tables.read import Data, read_table
from chart2model.tables.table import Table, fold

Read = dict[str, tuple[Number | Category, Floats]]


class Reader:
    def __init__(self, study: Study, source: "Data | Table", block: SparseBlock | None = None) -> None:
        self.study, self.block, data = study, block, study.data
        patterns = data.predictors or [pattern for recipe in study.model for pattern in recipe.predictors or []]
        expected = [*study.outcome.columns, *data.design_names, *patterns]
        self.table = source if isinstance(source, Table) else read_table(source, data.read_settings, expected)
        self.sparse = dict.fromkeys(block.names if block else ())
        self.known = {name: fold(name) for name in (*self.table.names, *self.sparse) if name}
        self.candidates = self._expand(patterns)
        self.recipes = [self._spell_out(recipe) for recipe in study.model]
        used = {name for recipe in self.recipes for name in recipe.predictors or ()}
        also = self._expand([name for recipe in self.recipes for name in recipe.also_reads])
        self.names = list(dict.fromkeys([*(n for n in self.candidates if n in used or not self.recipes), *also]))
        self.counts = {name for recipe in self.recipes for name in recipe.counts}
        sources = {need: self._listed("sources", names) for need, names in data.sources.items()}
        automatic = self._listed("automatic", data.automatic) | frozenset(self.sparse)
        self.provenance = Provenance(automatic, self._listed("unavailable", data.unavailable), sources)

    def read(self, table: Table) -> Read:
        data = self.study.data
        categorical, numeric = self._listed("categorical", data.categorical), self._listed("numeric", data.numeric)
        levels, labels, units = (
            {
                name: given
                for pattern, given in reversed(getattr(data, key).items())
                for name in self._listed(key, [pattern])
            }
            for key in ("levels", "labels", "units")
        )

        def read_one(name: str) -> tuple[Number | Category, Floats]:
            if (name in numeric or name in self.counts) and (name in categorical or name in levels):
                role = "listed in numeric" if name in numeric else "a count for PheNorm or SAFE"
                raise StudyError(f'"{name}" is {role}, and also in categorical or levels. Keep one.')
            kind: Kind | None = "number" if name in numeric or name in self.counts else None
            predictor, values = read_predictor(
                table, name, "category" if name in categorical else kind, levels.get(name, [])
            )
            wording = {"label": labels.get(name)} | ({"unit": units.get(name)} if isinstance(predictor, Number) else {})
            return predictor.model_copy(update=wording), values

        names = [name for name in self.names if name not in self.sparse]
        return dict(zip(names, side_by_side(read_one, names, len(table)), strict=True))

    def columns(self, read: Read, kept: Bools | None) -> tuple[dict[str, Number | Category], Columns]:
        predictors = {name: predictor for name, (predictor, _) in read.items()}
        dense = {name: Column.of(values) for name, (_, values) in read.items()}
        if not self.block or len(dense) == len(self.names):
            return predictors, dense
        if self.block.matrix.shape != (len(self.table), len(self.sparse)):
            raise DataError("The sparse block needs a row for each row of the table, and a name for each column.")
        wide = WideColumns.of(dense, self.block)
        if not np.isfinite(wide.matrix.data).all():
            raise DataError("A sparse predictor is missing or infinite. An absent code is 0.")
        if kept is not None and not kept.all():
            wide = WideColumns(dense, wide.places, wide.matrix[:, np.flatnonzero(kept)])
        size = wide.matrix.shape[1]
        return predictors | {
            n: describe_sparse(n, wide.stored(n)[1], size) for n in self.names if n in self.sparse
        }, wide

    def unlabelled(
        self, predictors: dict[str, Number | Category], columns: Columns, target: Target, sampling: Sampling
    ) -> Rows:
        return Rows(predictors, columns, target, np.zeros(sampling.size, bool), sampling, provenance=self.provenance)

    def _matching(self, pattern: str) -> list[str]:
        if pattern in self.known:
            return [pattern]
        if "*" not in pattern:
            return self._by_folded_name.get(fold(pattern), [])
        expression = re.compile(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", fold(pattern))))
        return [name for name, folded in self.known.items() if expression.match(folded)]

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        return _by_fold(self.known)

    def _listed(self, key: str, patterns: Iterable[str]) -> frozenset[str]:
        """The predictors that some patterns match, as the study spells them."""
        matched = set[str]()
        for pattern in patterns:
            if not (names := self._matching(pattern)):
                raise StudyError(
                    f'data.{key} names "{pattern}", which is not a column.{suggestion(pattern, self.known)}'
                )
            matched.update(names)
        return frozenset(matched).union(*(self._respelled.get(self.known[name], ()) for name in matched))

    @cached_property
    def _respelled(self) -> dict[str, list[str]]:
        """The predictors that the study spells otherwise than the table."""
        return _by_fold(name for name in self.names if name not in self.known)

    def _expand(self, patterns: Sequence[str]) -> list[str]:
        """A pattern never takes in the outcome, nor a column that has a role in the design."""
        data = self.study.data
        never = {fold(name) for name in (*self.study.outcome.columns, data.id) if name}
        roles = never | {fold(name) for name in (*data.design_names, data.site, data.date) if name}
        names = []
        for pattern in patterns:
            if fold(pattern) in never:
                raise StudyError(
                    f'"{pattern}" is the outcome or the id, so it cannot be a predictor. Take it out of predictors.'
                )
            if "*" not in pattern or pattern in self.known:
                if pattern not in self.sparse:
                    self.table.column(pattern)
                names.append(pattern)
            elif matches := [name for name in self._matching(pattern) if self.known[name] not in roles]:
                names += matches
            else:
                raise StudyError(f'predictors lists "{pattern}", which matches no column of {self.table.source}.')
        return list(dict.fromkeys(names))

    def _spell_out(self, recipe: Recipe) -> Recipe:
        names = self.candidates if recipe.predictors is None else self._expand(recipe.predictors)
        if stray := set(names).difference(self.candidates):
            name = min(stray, key=names.index)
            raise StudyError(
                f'Model "{recipe.title}" lists "{name}", which is not in data.predictors.'
                f"{suggestion(name, self.candidates)} Add it there, or take it out of the model."
            )
        seed = recipe.seed if "seed" in recipe.model_fields_set else self.study.validation.seed
        return recipe.model_copy(update={"predictors": names, "seed": seed})


def _by_fold(names: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(fold(name), []).append(name)
    return found
