"""Smoking status."""

import re

from chart2model.text.passage import Hit
from chart2model.text.risk.scene import Scene, Words
from chart2model.text.risk.tags import ALWAYS, SMOKER, Candidate

KINDS = ("smoking", "non_smoker", "pack_years", "packs_a_day")
YEAR = 365
# Each rule gives a status. The first of these that the note has decides.
STATUSES = {
    "smokes now": "current",
    "quit within a year": "current",
    "quit": "past",
    "former": "past",
    "smokes": "current",
    "urged to stop": "current",
    "never": "never",
    "has smoked": "ever",
    "denied": "never",
    "named": "current",
}
DURATION = re.compile(r"\s*(?:for|x|in)?\s*(?:about|over|the (?:past|last))?\s*\S*\s*(day|week|wk|month|mo)")


def smoking_candidates(scene: Scene, words: Words) -> list[Candidate]:
    firsts: dict[int, list[Hit]] = {}
    for hit in scene.of_kind(*KINDS):
        firsts.setdefault(hit.sentence, []).append(hit)
    ruled = [(hits[0], _rule(scene, words, hits[:20], hits[0].sentence + 1 not in firsts)) for hits in firsts.values()]
    rules = {rule for _, rule in ruled}
    if {"has smoked", "denied"} <= rules:
        ruled = [(hit, "former" if rule == "has smoked" else rule) for hit, rule in ruled]
        rules.add("former")
    status = next((status for rule, status in STATUSES.items() if rule in rules), None)
    return [
        scene.candidate(
            hit, SMOKER, STATUSES.get(rule, "current"), ALWAYS if STATUSES.get(rule, "") == status else 0, rule
        )
        for hit, rule in ruled
    ]


def _rule(scene: Scene, words: Words, hits: list[Hit], next_is_free: bool) -> str:
    hits = [hit for hit in hits if not hit.other_person or _is_own(scene, hit)]
    if not hits:
        return "other person"
    hit, passage = hits[0], scene.passage
    if all(each.hypothetical for each in hits) and not words.of(hit.sentence, "urged"):
        return "hypothetical"
    if words.near(hit, "household", 3) or (
        passage.text[hit.start : hit.end] == "tobacco"
        and len(hits) == 1
        and not hit.negated
        and words.near(hit, "smokeless", 3)
    ):
        return "not smoking"
    own = [word for word in words.of(hit.sentence) if _is_about(scene, words, word, hits)]
    # A form's answer, or "He quit in 1990", may follow.
    stands_alone = passage.ends[hit.sentence] - hit.end < 12 and hit.start - passage.starts[hit.sentence] < 3
    if next_is_free and hit.sentence + 1 < len(passage.starts) and not words.of(hit.sentence + 1, "other_habit"):
        own += [
            word
            for word in words.of(hit.sentence + 1)
            if stands_alone
            or (
                not word.kinds.isdisjoint(("quit", "urged"))
                and word.start - passage.starts[word.sentence] < 25
                and passage.sections[word.sentence] == passage.sections[hit.sentence]
                and "medications" not in scene.section(hit)
                and (len(passage.text[word.end : passage.ends[word.sentence]].split()) < 3 or scene.time_near(word, 20))
            )
        ]
    said = {
        kind: word
        for word in reversed(own)
        if not word.negated or ("quit" in word.kinds and word.last > word.first)
        for kind in word.kinds
    }
    asserted = [each for each in hits if not each.negated and "non_smoker" not in each.kinds]
    if quit := said.get("quit"):
        resumed = next(
            (
                word
                for word in own
                if "current" in word.kinds
                and word.first > quit.last
                and not word.negated
                and any(each.first >= word.first for each in asserted)
            ),
            None,
        )
        return "smokes now" if resumed else "quit within a year" if _is_recent(scene, quit) else "quit"
    if (
        "never" in said
        and not any("pack_years" in each.kinds for each in hits)
        and (
            not asserted
            or ("current" not in said and "urged" not in said and not any("packs_a_day" in each.kinds for each in hits))
        )
    ):
        return "never"
    if (
        "former" in said
        and (asserted or passage.text[said["former"].start : said["former"].end].endswith(("longer", "more")))
        and not (
            "current" in said and said["current"].first > said["former"].last and hits[-1] in asserted and len(hits) > 1
        )
    ):
        return "former"
    if not asserted:
        ticked = [each for each in hits if "non_smoker" in each.kinds and each.negated != "empty_box"]
        if not ticked and all(each.negated == "empty_box" for each in hits) and len(hits) > 1:
            return "not ticked"
        return "never" if any("never" in passage.text[each.start : each.end] for each in ticked) else "denied"
    if len(asserted) < len(hits) and hits[0] not in asserted:
        return "former" if any("pack_years" in each.kinds for each in asserted) or "history" in said else "denied"
    if "current" in said:
        return "smokes now"
    if "urged" in said:
        return "urged to stop"
    if any("packs_a_day" in each.kinds for each in hits) and "history" not in said:
        return "smokes"
    if "history" in said or any("pack_years" in each.kinds for each in hits) or hit.historical == "history":
        return "has smoked"
    return "smokes" if passage.text[hit.start : hit.end] == "smoker" else "named"


def _is_own(scene: Scene, hit: Hit) -> bool:
    """In "lives with his wife, smokes", or under the family history's heading, the subject may still be the patient."""
    start = scene.passage.starts[hit.sentence]
    lead = scene.passage.text[max(start, hit.start - 80) : hit.start]
    return (
        hit.other_person == "relative"
        and scene.section(hit) != "family_history"
        and bool(re.search(r"[,;]\s*(?:and )?(?:\w+ ){0,2}$", lead))
        and "who" not in lead
    )


def _is_about(scene: Scene, words: Words, word: Hit, hits: list[Hit]) -> bool:
    """Whether a word is near one for smoking, and no nearer to another habit."""
    distance = min(max(word.first - hit.last, hit.first - word.last, 0) for hit in hits)
    if distance > (25 if "quit" in word.kinds else 8 if word.first > hits[0].first else 4) or (
        word.other_person and not hits[0].other_person
    ):
        return False
    if "history" in word.kinds and scene.passage.text[word.end : word.end + 1] == ":":
        return False
    other = words.after(word, "other_habit", 1)
    return distance <= 1 or not (other and not scene.between(word, other).strip(" of"))


def _is_recent(scene: Scene, quit: Hit) -> bool:
    text = scene.passage.text
    times = [time for time in scene.passage.times(quit.sentence) if -12 <= time.start - quit.end < 45]
    if dated := [time.days_ago for time in times if time.days_ago is not None]:
        return dated[0] < YEAR
    if any(
        text[time.start : time.end].startswith("recent")
        or (
            time.when == "earlier"
            and not time.date
            and text[time.start : time.end][-1].isalpha()
            and text[time.start - 3 : time.start] == "in "
        )
        for time in times
    ):
        return True
    return DURATION.match(text, quit.end) is not None
