"""Drugs by name. Two generics joined by a stroke or a hyphen are one product."""

import re
from typing import NamedTuple

from chart2model.text.lexicon import Lexicon
from chart2model.text.passage import Hit, Passage, Vocabulary

NONE, CLASS = "none", "class"
JOINED = re.compile(r"(?: ?[\d.]+ ?(?:mg)?)? ?[-/] ?| ")
# Pairs of categories that are sold as one product. "Aspirin/Plavix" is two.
WRITTEN_AS_ONE = frozenset(("aspirin+statin", "aspirin+thienopyridine"))


WITH_THIAZIDE = ("ACE inhibitor", "ARB")
THIAZIDE_DOSE = re.compile(r" \d+ ?(?:mg)? ?[/-] ?(?:12\.5|25)(?!\d)(?! ?mg of)")


class Drug(NamedTuple):
    hit: Hit
    category: str | None  # None for a drug that only shows what a verb belongs to
    generic: str | None  # None for a class


class DrugNames:
    def __init__(self, lexicon: Lexicon) -> None:
        groups: dict[str, list[str]] = {}
        for category, generics in lexicon.tables["drugs"].items():
            groups |= {f"{category}\n{generic}": names for generic, names in lexicon.groups(generics).items()}
        self.vocabulary = Vocabulary(groups, plurals=True)
        self.products = {category for category in lexicon.tables["drugs"] if "+" in category} - WRITTEN_AS_ONE

    def drugs(self, passage: Passage, hits: list[Hit]) -> list[Drug]:
        found: list[Drug] = []
        for hit in hits:
            category, _, generic = min(hit.kinds).partition("\n")
            if f"{NONE}\nother" in hit.kinds:
                continue
            drug = Drug(hit, None if category == NONE else category, None if generic == CLASS else generic)
            if found and hit.first - found[-1].hit.last < 7 and (product := self._product(passage, found[-1], drug)):
                found[-1] = product
            elif found and _is_gloss(passage, found[-1], drug):
                continue
            elif drug.category in WITH_THIAZIDE and THIAZIDE_DOSE.match(passage.text, hit.end):
                found.append(drug._replace(category=f"{drug.category}+diuretic"))
            else:
                found.append(drug)
        return found

    def _product(self, passage: Passage, left: Drug, right: Drug) -> Drug | None:
        if (
            not (left.category and right.category and left.generic and right.generic)
            or left.hit.sentence != right.hit.sentence
        ):
            return None
        link = passage.text[left.hit.end : right.hit.start]
        category = "+".join(sorted({*left.category.split("+"), right.category}, key=str.lower))
        if (
            category not in self.products
            or not JOINED.fullmatch(link)
            or (link == " " and right.category != "diuretic")
        ):
            return None
        hit = left.hit._replace(end=right.hit.end, last=right.hit.last)
        return Drug(hit, category, f"{left.generic}+{right.generic}")


def _is_gloss(passage: Passage, product: Drug, name: Drug) -> bool:
    """Whether a name in brackets only spells out a part of the product before it."""
    is_part = name.category is not None and set(name.category.split("+")) <= set((product.category or "").split("+"))
    return is_part and name.hit.first - product.hit.last == 2 and passage.text[name.hit.start - 1] == "("
