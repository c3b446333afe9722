"""Spells out what definitions only refer to: files of codes and terms, and OMOP's hierarchy."""

from pathlib import Path
from typing import TypeVar

from chart2model.errors import StudyError
from chart2model.features.definitions import MOST_FEATURES, Definitions, Feature
from chart2model.features.selections import Selection
from chart2model.records.code_lists import read_code_list, split_code
from chart2model.records.vocabulary import Vocabulary

Kind = TypeVar("Kind", bound=Selection)


def with_files_read(definitions: Definitions, folder: Path) -> Definitions:
    """A list of concepts becomes a feature for each, named `FEATURE:concept`."""
    features: dict[str, Feature] = {}
    for name, feature in definitions.features.items():
        if feature.concepts is None:
            features[name] = feature
            continue
        for concept, terms in _terms(folder / feature.concepts).items():
            features[f"{name}:{concept.replace('*', '')}"] = feature.changed(concepts=None, terms=terms, label=None)
    if len(features) > MOST_FEATURES:
        raise StudyError(f"The concepts make {len(features):,} features, and the limit is {MOST_FEATURES:,}.")
    definitions = definitions.changed(features=features)
    return definitions.with_selections(
        {key: files_read(each, folder) for key, each in definitions.selections().items()}
    )


def files_read(selection: Kind, folder: Path) -> Kind:
    codes = read_code_list(folder / selection.codes_file, selection.system) if selection.codes_file else []
    listed = _terms(folder / selection.terms_file).values() if selection.terms_file else ()
    return selection.changed(
        codes=[*selection.codes, *codes],
        terms=[*selection.terms, *(term for terms in listed for term in terms)],
        codes_file=None,
        system=None,
        terms_file=None,
    )


def _terms(path: Path) -> dict[str, list[str]]:
    from chart2model.text.terms import read_terms

    return dict(read_terms(path).group_by("concept", maintain_order=True).agg("term").rows())


def with_hierarchy(definitions: Definitions, vocabulary: Vocabulary) -> Definitions:
    """Afterwards the lists stand alone, and mean the same at a site with another vocabulary or none."""
    if not vocabulary.exists:
        return definitions

    def expanded(where: str, codes: list[str], descendants: bool) -> list[str]:
        concepts = concept_ids(codes)
        if wrong := [each for each in concepts if not each.isdecimal() or len(each) > 18]:
            raise StudyError(f'{where} lists "OMOP:{wrong[0]}". An OMOP concept is a number, and has no prefix.')
        more = vocabulary.expand(list(map(int, concepts)), descendants) if concepts else []
        return list(dict.fromkeys([*codes, *more]))

    changed = {
        where: each.changed(
            codes=expanded(where, each.codes, each.descendants),
            except_codes=expanded(where, each.except_codes, each.descendants),
            descendants=each.descendants and not vocabulary.has_hierarchy,
        )
        for where, each in definitions.selections().items()
        if concept_ids([*each.codes, *each.except_codes])
    }
    frequent = {
        name: each.changed(except_codes=expanded(f"features.{name}", each.except_codes, True))
        for name, each in definitions.frequent.items()
    }
    return definitions.with_selections(changed).changed(frequent=frequent)


def concept_ids(codes: list[str]) -> list[str]:
    return [code for system, code in map(split_code, codes) if system == "OMOP"]
