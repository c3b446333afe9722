"""Mentions of diabetes, hypertension, hyperlipidaemia and obesity."""

import re
from collections.abc import Iterator

from chart2model.text.passage import Hit
from chart2model.text.risk.scene import PAST_SECTIONS, Scene, Words, objection
from chart2model.text.risk.tags import ALWAYS, BEFORE, DURING, Candidate

FACTORS = {
    "diabetes": "DIABETES",
    "hypertension": "HYPERTENSION",
    "hyperlipidemia": "HYPERLIPIDEMIA",
    "obesity": "OBESE",
    "obese": "OBESE",
    "cad": "CAD",
    "vessel_disease": "CAD",
}
RESOLVED_LINK = re.compile(r"\b(?:has|is|was|now|also|which|since|have|had)\b")


def condition_mentions(scene: Scene, words: Words) -> list[Candidate]:
    found = list(_mentions(scene, words))
    resolved = {each.factor for each in found if each.rule == "resolved"}
    for each in found:
        if each.factor in resolved and each.times:
            each.times, each.rule = BEFORE, "resolved"
    return found


def _mentions(scene: Scene, words: Words) -> Iterator[Candidate]:
    for hit in scene.of_kind(*FACTORS):
        kind = min(hit.kinds & FACTORS.keys())
        yield scene.candidate(hit, FACTORS[kind], "mention", *_verdict(scene, words, hit, kind))


def _verdict(scene: Scene, words: Words, hit: Hit, kind: str) -> tuple[int, str]:
    section, text = scene.section(hit), scene.passage.text
    if reason := objection(hit):
        return 0, reason
    if words.before(hit, "aside", 2):
        return 0, "hypothetical"
    qualifier = words.after(hit, "borderline", 1)
    if (
        qualifier
        and scene.between(hit, qualifier).strip() in (",", "(", "-", ":")
        and not text[qualifier.end : qualifier.end + 2].strip().isalpha()
    ):
        return 0, "borderline"
    if any(word.last == hit.last for word in words.of(hit.sentence, "episode")) and section not in PAST_SECTIONS:
        return 0, "one reading"
    ended = words.after(hit, "resolved", 2)
    if ended and not re.search(r"[a-z]", RESOLVED_LINK.sub("", scene.between(hit, ended))):
        return BEFORE, "resolved"
    if kind in ("obese", "obesity"):
        if (
            words.before(hit, "abdomen", 8)
            and (kind == "obese" or section == "examination")
            and not words.before(hit, "abdomen", 0)
        ):
            return 0, "abdomen"
        if section == "examination" or (
            kind == "obese" and section not in PAST_SECTIONS and hit.historical != "history"
        ):
            return DURING, "described"
    return ALWAYS, "asserted"
