"""Smoking status."""

import re
from collections.abc import Iterator

from chart2model.text.passage import Hit
from chart2model.text.risk.scene import DECIDING_SECTIONS, PAST_SECTIONS, Scene, Words
from chart2model.text.risk.tags import ALWAYS, SMOKER, Candidate

KINDS = ("smoking", "non_smoker", "pack_years", "packs_a_day")
YEAR = 365
MOST_HITS = 20  # in a sentence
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
SHORT_WHILE = re.compile(
    r"(?: (?:smoking|for|x|in|about|over|the|past|last))* ?(\d{1,4}|[a-z]+ ) ?(days?|weeks?|wks?|months?|mos?)\b"
)
HABIT_SECTIONS = ("social_history", *PAST_SECTIONS, *DECIDING_SECTIONS)
HABIT = re.compile(r"use|dependence|addiction|habit")
TICKED = re.compile(r"(?:[(\[][x✓][)\]]|[☒☑✓])\s*$")
NEW_CLAUSE = re.compile(r"[,;]\s*(?:and )?(?:\w+ ){0,2}$")


def smoking_candidates(scene: Scene, words: Words) -> list[Candidate]:
    by_sentence: dict[int, list[Hit]] = {}
    for hit in scene.of_kind(*KINDS):
        by_sentence.setdefault(hit.sentence, []).append(hit)
    only_chews = "smokeless" in scene.kinds and all(scene.written(hit) == "tobacco" for hit in scene.of_kind(*KINDS))
    ruled = []
    for sentence, hits in by_sentence.items():
        rule = _rule(scene, words, hits[:MOST_HITS], sentence + 1 not in by_sentence)
        ruled.append((hits[0], "not smoking" if only_chews and STATUSES.get(rule) != "never" else rule))
    if {"has smoked", "denied"} <= {rule for _, rule in ruled}:
        ruled = [(hit, "former" if rule == "has smoked" else rule) for hit, rule in ruled]
    rules = {rule for _, rule in ruled}
    status = next((status for rule, status in STATUSES.items() if rule in rules), None)
    return [
        scene.candidate(hit, SMOKER, STATUSES.get(rule, "current"), ALWAYS * (STATUSES.get(rule, "") == status), rule)
        for hit, rule in ruled
    ]


def _rule(scene: Scene, words: Words, hits: list[Hit], next_is_free: bool) -> str:
    """What one sentence says."""
    hits = [hit for hit in hits if not hit.other_person or _is_own(scene, hit)]
    if not hits:
        return "other person"
    if all(hit.hypothetical for hit in hits) and not words.of(hits[0].sentence, "urged"):
        return "hypothetical"
    if words.before(hits[0], "household", 8) or (
        words.after(hits[0], "household", 2) and not words.of(hits[0].sentence, "current")
    ):
        return "not smoking"
    is_label = scene.after(hits[0], 12).removeprefix(" use").removeprefix(" status").startswith(":")
    own = [word for word in words.of(hits[0].sentence) if _is_about(scene, words, word, hits)]
    own += _sequel(scene, words, hits[0]) if next_is_free else ()
    said = {kind: word for word in reversed(own) if _holds(scene, word) for kind in word.kinds}
    hits = hits[1:] if is_label and hits[1:] and not hits[0].negated else hits
    asserted = [hit for hit in hits if not hit.negated and "non_smoker" not in hit.kinds]
    kinds = {kind for hit in asserted for kind in hit.kinds} | said.keys()
    if "resumed" in said:
        return "smokes now"
    if "quit" in said and _is_advice(scene, said["quit"]):
        return "urged to stop"
    if "quit" in said:
        return "quit within a year" if _is_recent(scene, words, said["quit"]) else "quit"
    if "never" in said and kinds.isdisjoint(("pack_years", "packs_a_day", "current", "urged")):
        return "never"
    if former := said.get("former"):
        smokes_again = "current" in said and said["current"].first > former.last and hits[-1] in asserted[1:]
        smokes_again = smokes_again or any(scene.written(hit) == "smokes" for hit in asserted)
        if (asserted or scene.written(former).endswith(("longer", "more"))) and not smokes_again:
            return "former"
    if hits[0] not in asserted:
        return "former" if asserted and kinds & {"pack_years", "history"} else _denial(scene, hits)
    if "unknown" in kinds:
        return "not known"
    if is_label and "no" in kinds and "amount" not in kinds and len(hits) == 1 and "smoking" in kinds:
        return "denied"
    if "current" in kinds:
        return "smokes now"
    if "urged" in kinds:
        return "urged to stop"
    if kinds & {"packs_a_day", "amount"} and "history" not in kinds:
        return "smokes"
    if kinds & {"history", "pack_years"} or hits[0].historical == "history":
        return "has smoked"
    if scene.written(hits[0]) == "smoker":
        return "smokes"
    is_habit = (
        scene.section(hits[0]) in HABIT_SECTIONS
        or is_label
        or HABIT.search(scene.written(hits[0]) + scene.after(hits[0], 12))
    )
    return "named" if is_habit else "in passing"


def _is_advice(scene: Scene, quit: Hit) -> bool:
    return (
        scene.section(quit) == "plan"
        and scene.written(quit) == "quit"
        and bool(re.search(r"(?:^|[:,.]|\band)\s*$", scene.before(quit, 8)))
        and not scene.time_near(quit)
    )


def _denial(scene: Scene, hits: list[Hit]) -> str:
    if len(hits) > 1 and all(hit.negated == "empty_box" for hit in hits):
        return "not ticked"
    return "never" if any("never" in scene.written(hit) and hit.negated != "empty_box" for hit in hits) else "denied"


def _holds(scene: Scene, word: Hit) -> bool:
    if not word.negated or ("never" in word.kinds and word.negated != "empty_box"):
        return True
    # "None since" holds its own negation, and "Quit: 2019" is not one of the boxes before it.
    return "quit" in word.kinds and (word.last > word.first or scene.after(word, 1) == ":")


def _is_own(scene: Scene, hit: Hit) -> bool:
    """In "lives with two sons, smokes daily" the subject is the patient again."""
    lead = scene.before(hit, 80)
    in_family_history = hit.other_person != "relative" or scene.section(hit) == "family_history"
    return not in_family_history and bool(NEW_CLAUSE.search(lead)) and "who" not in lead and "(" not in lead


def _is_about(scene: Scene, words: Words, word: Hit, hits: list[Hit]) -> bool:
    """Whether a word is near one for smoking, and does not belong to another habit."""
    distance = min(max(word.first - hit.last, hit.first - word.last, 0) for hit in hits)
    reach = 25 if "quit" in word.kinds or "resumed" in word.kinds else 8 if word.first > hits[0].first else 4
    if distance > reach and not TICKED.search(scene.before(word, 6)):
        return False
    if (word.other_person and not hits[0].other_person) or ("history" in word.kinds and scene.after(word, 1) == ":"):
        return False
    if distance <= 1:
        return True
    if (habit := words.after(word, "other_habit", 1)) and not scene.between(word, habit).strip(" of"):
        return False
    habit = words.before(word, "other_habit", 4)
    return not (
        habit
        and habit.first > hits[-1].last
        and "," in scene.between(hits[-1], habit)
        and "," not in scene.between(habit, word)
    )


def _sequel(scene: Scene, words: Words, hit: Hit) -> Iterator[Hit]:
    """Words of the next sentence: a form's answer under a bare heading, or "He quit in 1990"."""
    passage, following = scene.passage, hit.sentence + 1
    if following == len(passage.starts) or words.of(following, "other_habit"):
        return
    is_heading = len(scene.after(hit, 12)) < 12 and len(scene.before(hit, 3)) < 3 and not hit.negated
    for word in words.of(following):
        has_no_object = len(scene.after(word, 40).split()) < 3 or scene.time_near(word, 12)
        goes_on = not word.kinds.isdisjoint(("quit", "urged", "resumed")) and len(scene.before(word, 25)) < 25
        if is_heading or (goes_on and has_no_object and scene.section(word) == scene.section(hit)):
            yield word


def _is_recent(scene: Scene, words: Words, quit: Hit) -> bool:
    text = scene.passage.text
    times = [
        time
        for time in scene.passage.times(quit.sentence)
        if -25 <= time.start - quit.end < 60 and " but " not in text[quit.end : time.start]
    ]
    if dated := [time.days_ago for time in times if time.days_ago is not None]:
        return dated[0] < YEAR
    if any(time.date for time in times):
        return False
    if span := SHORT_WHILE.match(text, quit.end):
        date_words = scene.passage.date_words
        count = int(span[1]) if span[1].isdigit() else date_words.counts.get(span[1].strip(), 1)
        return count * date_words.days_in.get(span[2], 1) < YEAR
    names_month = any(
        text[time.start : time.end].startswith(("in ", "since ")) and "past" not in text[time.start : time.end]
        for time in times
    )
    return names_month or bool(words.before(quit, "lately", 1) or words.after(quit, "lately", 6))
