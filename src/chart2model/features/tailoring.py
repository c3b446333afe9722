"""A site's own codes, terms, note types and column names, laid over a study or a model without changing it."""

import logging
from pathlib import Path
from typing import Self, TypeVar

import polars as pl
from pydantic import Field, PositiveFloat

from chart2model.errors import StudyError
from chart2model.features.definitions import Definitions
from chart2model.features.selections import Codes, Selection
from chart2model.records.catalogue import Catalogue
from chart2model.records.code_lists import patterns
from chart2model.records.opening import is_url
from chart2model.records.section import OneOrMore, Section
from chart2model.records.source import RecordSettings
from chart2model.tables.documents import read_toml
from chart2model.tables.table import fold

log = logging.getLogger(__name__)

BESIDE_THE_RECORDS = "tailoring.toml"

Kind = TypeVar("Kind", bound=Selection)


class Addition(Section):
    codes: Codes = Field(default_factory=list)
    terms: OneOrMore[str] = Field(default_factory=list)
    conversions: dict[str, PositiveFloat] = Field(default_factory=dict)
    upper_limit: float | None = Field(default=None, gt=0)
    absent: bool = False  # the site really has no such events


class Tailoring(Section):
    data: RecordSettings | None = None
    lexicon: str | None = None
    codes: dict[str, Codes] = Field(default_factory=dict)  # a standard code, and the site's for the same thing
    terms: dict[str, OneOrMore[str]] = Field(default_factory=dict)
    note_types: dict[str, OneOrMore[str]] = Field(default_factory=dict)
    features: dict[str, Addition] = Field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        tailoring = cls.parse(read_toml(path), path.name)
        try:
            if patterns(list(tailoring.codes))["prefix"].any():
                raise ValueError("a key is one standard code, and not a prefix")
        except ValueError as error:
            raise StudyError(f"{path.name}: under [codes], {error}.") from None
        return (
            tailoring.changed(lexicon=str((path.parent / tailoring.lexicon).resolve()))
            if tailoring.lexicon
            else tailoring
        )

    @classmethod
    def for_records(cls, where: object, given: str | Path | None) -> Self:
        """The file that is given, or else the one that lies among the records."""
        if given is None and isinstance(where, str | Path) and not is_url(where):
            beside = Path(where).expanduser().glob("[Tt]*")
            given = next((file for file in beside if file.name.lower() == BESIDE_THE_RECORDS), None)
        if given is None:
            return cls()
        log.info("Tailored by %s.", given)
        return cls.load(Path(given))

    def is_absent(self, feature: str) -> bool:
        return feature in self.features and self.features[feature].absent

    def over(self, settings: RecordSettings) -> RecordSettings:
        return settings.changed(**self.data.model_dump(exclude_unset=True)) if self.data else settings

    def catalogue(self, catalogue: Catalogue) -> Catalogue:
        """An event with a local code gains the standard one, and so falls under every list that takes that."""
        gained = [
            patterns([standard])
            .select("system", code="key", key="key")
            .join(catalogue.kinds_of(local).select("kind"), how="cross")
            for standard, local in self.codes.items()
        ]
        return (
            Catalogue(catalogue.kinds, pl.concat([catalogue.codings, *gained], how="diagonal")) if gained else catalogue
        )

    def definitions(self, definitions: Definitions) -> Definitions:
        return definitions.with_selections(
            {where: self._laid_over(where, each) for where, each in definitions.selections().items()}
        )

    def _laid_over(self, where: str, selection: Kind) -> Kind:
        own = (
            self.features.get(where.removeprefix("features.")) if where.startswith("features.") else None
        ) or Addition()
        return selection.changed(
            codes=[*selection.codes, *own.codes],
            terms=[*_with_local(selection.terms, self.terms), *own.terms],
            note_types=_with_local(selection.note_types, self.note_types),
            conversions=selection.conversions | own.conversions,
            upper_limit=own.upper_limit or selection.upper_limit,
        )


def _with_local(listed: list[str], local: dict[str, list[str]]) -> list[str]:
    wanted = set(map(fold, listed)) if local else set()
    return [*listed, *(each for usual, own in local.items() if fold(usual) in wanted for each in own)]
