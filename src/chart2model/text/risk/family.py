"""A family history of premature coronary disease."""

import re
from collections.abc import Iterator

from chart2model.text.passage import Hit
from chart2model.text.risk.scene import Scene, Words
from chart2model.text.risk.tags import ALWAYS, FAMILY_HISTORY, Candidate

KINDS = ("cad", "vessel_disease", "infarction", "revascularisation", "some_vessel", "heart_trouble", "angina")
RELATIVES = frozenset(("man", "woman", "close", "distant"))
YOUNGER_THAN = {"man": 55, "close": 55, "woman": 65}
DECADES = {"twenties": 20, "thirties": 30, "forties": 40, "fifties": 50, "sixties": 60, "seventies": 70, "eighties": 80}
AGE = re.compile(
    rf"(?P<under><\s?|before\s(?:the\s)?(?:age\s)?(?:of\s)?|under\s)?(?P<part>early|mid|late)?[ -]?"
    rf"(?<![\d/.])(?<!x)(?:(?P<years>[2-9]\d)(?P<decade>'?s)?|(?P<word>{'|'.join(DECADES)}))"
    r"(?![\d/%]|\.\d|\s?(?:years?|yrs?)\sago|\s?pack)"
)


def family_candidates(scene: Scene, words: Words) -> Iterator[Candidate]:
    for hit in scene.of_kind(*KINDS):
        if hit.other_person:
            rule = _rule(scene, words, hit)
            yield scene.candidate(hit, FAMILY_HISTORY, "present", ALWAYS if rule in ("premature", "young") else 0, rule)


def _rule(scene: Scene, words: Words, hit: Hit) -> str:
    passage = scene.passage
    answer = passage.text[hit.end : passage.ends[hit.sentence]][-200:]
    if hit.negated or hit.hypothetical or re.search(r"[?:]\s*(?:no?|none|denies|negative|unknown)\W*$", answer):
        return "negated"
    if "some_vessel" in hit.kinds and words.near(hit, "other_site", 3):
        return "other vessel"
    relatives = [word for word in words.of(hit.sentence) if word.kinds & RELATIVES]
    ahead = next((word for word in relatives if word.first > hit.last), None)
    relative = next((word for word in reversed(relatives) if word.last < hit.first), None)
    named_after = ahead is not None and re.fullmatch(
        r"[^,;]*?(?:\bin\b[\w ]{0,18}|\(|-|:)\s*", scene.between(hit, ahead)
    )
    if ahead and (relative is None or (named_after and "in" in scene.between(hit, ahead).split())):
        relative = ahead
    if (
        relative is None
        and scene.section(hit) == "family_history"
        and re.match(r"s?he\b", passage.text[passage.starts[hit.sentence] : hit.start])
    ):
        relative = next((word for word in reversed(words.of(hit.sentence - 1)) if word.kinds & RELATIVES), None)
    kind = min(relative.kinds & RELATIVES) if relative else None
    if kind == "distant":
        return "distant relative"
    if (early := words.near(hit, "premature", 2)) and not early.negated:
        return "premature"
    if relative is None or kind is None:
        return "no relative"
    others = (
        word
        for word in relatives
        if word.first > max(hit.last, relative.last) and scene.between(relative, word) != " and "
    )
    following = next((word.start for word in others), passage.ends[hit.sentence])
    age = _age(passage.text, hit.end, min(following, max(hit.end, relative.end) + 60))
    if age is None and relative.last < hit.first and not words.before(hit, "living", hit.first - relative.last):
        age = _age(passage.text, max(relative.end, hit.start - 40), hit.start)
    if age is None:
        return "no age"
    return "young" if age < YOUNGER_THAN[kind] and "heart_trouble" not in hit.kinds else "older"


def _age(text: str, start: int, end: int) -> float | None:
    """A decade counts as its middle, unless it is called early or late."""
    match = AGE.search(text, start, end)
    if match is None:
        return None
    years = int(match["years"]) if match["years"] else DECADES[match["word"]]
    if match["decade"] or match["word"]:
        return years + {"early": 2, "late": 8}.get(match["part"], 5)
    return years - 0.5 if match["under"] else years
