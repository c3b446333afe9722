"""When each drug is taken: from what its sentence says, where it stands, and what the rest of the note says of it."""

from collections.abc import Iterator
from itertools import groupby

from chart2model.text.passage import Hit
from chart2model.text.risk.drug_actions import actions
from chart2model.text.risk.drug_names import Drug
from chart2model.text.risk.scene import (
    CLINIC,
    DECIDING_SECTIONS,
    DISCHARGE,
    INPATIENT,
    MOST_WORDS,
    PROCEDURE,
    Scene,
    Words,
)
from chart2model.text.risk.tags import AFTER, ALWAYS, BEFORE, DURING, MEDICATION, Candidate

TIMES = {
    "listed": ALWAYS,
    "mentioned": ALWAYS,
    "continued": ALWAYS,
    "started earlier": ALWAYS,
    "started now": AFTER,
    "stopped now": BEFORE | DURING,
    "stopped earlier": BEFORE,
    "given now": DURING,
    "given earlier": BEFORE,
}
LISTS = ("medications", "discharge_medications")
BY_SECTION = {
    "allergies": "allergy",
    "new_medications": "started now",
    "past_medications": "stopped earlier",
    "given_medications": "given now",
}
TAKING = ("listed", "mentioned", "continued", "started earlier")


def medication_candidates(scene: Scene, words: Words, drugs: list[Drug]) -> list[Candidate]:
    found = list(_each_mention(scene, words, drugs))
    discharge_list = any(each.section == "discharge_medications" for each in found)
    by_category: dict[str, list[Candidate]] = {}
    for each in found:
        by_category.setdefault(each.indicator, []).append(each)
    for group in by_category.values():
        _reconcile(scene, group, discharge_list)
    return found


def _each_mention(scene: Scene, words: Words, drugs: list[Drug]) -> Iterator[Candidate]:
    for _, group in groupby(enumerate(drugs), lambda pair: (pair[1].hit.sentence, pair[0] // MOST_WORDS)):
        own = [drug for _, drug in group]
        if not any(drug.category for drug in own):
            continue
        for drug, action, verb in actions(scene, words, own):
            if drug.category:
                rule = _rule(scene, words, drug, action, verb)
                times = TIMES.get(rule, 0)
                if rule == "started now" and scene.setting in (INPATIENT, PROCEDURE) and action == "started":
                    times |= DURING
                yield scene.candidate(drug.hit, MEDICATION, drug.category, times, rule, drug.generic)


def _rule(scene: Scene, words: Words, drug: Drug, action: str, verb: Hit | None) -> str:
    hit, section = drug.hit, scene.section(drug.hit)
    if hit.other_person and not (hit.other_person == "relative" and section in (*LISTS, *DECIDING_SECTIONS)):
        return "other person"
    if action == "allergy" or section == "allergies":
        return "allergy"
    if drug.generic in ("timolol", "betaxolol", "carteolol") and (
        words.near(hit, "eye", 8) or "%" in scene.passage.text[hit.end : hit.end + 16]
    ):
        return "eye drops"
    is_conditional = hit.hypothetical == "condition" and action != "continue" and section not in LISTS
    if action == "consider" or is_conditional or (action in ("start", "switch") and _has_condition(scene, hit)):
        return "considered"
    if action in ("past", "stopped", "stop") and not (verb and verb.negated and action != "past"):
        return (
            "stopped now"
            if action == "stop" or (action == "stopped" and _is_now(scene, hit, verb))
            else "stopped earlier"
        )
    if (
        (hit.negated and hit.negated != "resolved" and (section not in LISTS or not verb or verb.first < hit.first))
        and action != "treated"
    ) or (verb and verb.negated and action in ("start", "started", "give")):
        return "negated"
    if section in BY_SECTION and action != "continue":
        now = section == "past_medications" and _is_now(scene, hit, verb)
        return (
            "stopped now"
            if now
            else "listed"
            if scene.setting == DISCHARGE and section == "new_medications"
            else BY_SECTION[section]
        )
    if action == "first_dose_ahead":
        return "started now"
    if section in LISTS:
        starts_now = (
            action in ("start", "started")
            and scene.setting != DISCHARGE
            and (action == "start" or _is_now(scene, hit, verb))
        )
        return "started now" if starts_now or (action == "start" and verb and verb.first > hit.last) else "listed"
    if action in ("start", "started"):
        time = scene.time_near(hit, 40)
        told = section in ("present_illness", "past_history", "course") and not (
            time and time.when in ("today", "later")
        )
        return "started now" if (action == "start" and not told) or _is_now(scene, hit, verb) else "started earlier"
    if action in ("give", "treated", "was_on"):
        return _given(scene, hit, action, verb)
    if action == "continue":
        return "continued"
    if scene.setting == PROCEDURE and section == "procedure":
        return "given now"
    return "mentioned"


def _has_condition(scene: Scene, hit: Hit) -> bool:
    rest = scene.passage.text[hit.end : min(hit.end + 40, scene.passage.ends[hit.sentence])]
    return (
        " if " in rest.split(",")[0].split(";")[0].split("(")[0]
        and " if needed" not in rest
        and " if chest" not in rest
    )


def _is_now(scene: Scene, hit: Hit, verb: Hit | None) -> bool:
    """Whether what is told in the past tense was done at this visit."""
    if time := scene.time_near(verb or hit, 50):
        return time.when in ("today", "later")
    if scene.setting == DISCHARGE:
        return False
    section, sections = scene.section(hit), scene.passage.sections
    if section in DECIDING_SECTIONS or (section == "course" and scene.setting == INPATIENT):
        return True
    # In a letter or a case report, what is decided comes last.
    unsectioned = not any(each in DECIDING_SECTIONS for each in sections)
    return unsectioned and hit.start > 0.6 * len(scene.passage.text) and section not in (*LISTS, "past_medications")


def _given(scene: Scene, hit: Hit, action: str, verb: Hit | None) -> str:
    time, section = scene.time_near(verb or hit, 60), scene.section(hit)
    if time and time.when == "today":
        return "given now"
    if action == "was_on" and scene.setting != DISCHARGE:
        return "stopped earlier" if hit.historical and hit.historical != "section" else "mentioned"
    if scene.setting == CLINIC and action == "treated":
        return "mentioned"
    if time or scene.setting == DISCHARGE or (scene.setting == CLINIC and section not in DECIDING_SECTIONS):
        return "given earlier"
    return "given now"


def _reconcile(scene: Scene, group: list[Candidate], discharge_list: bool) -> None:
    """Within a category, what is said outright about a drug overrules a list or a passing mention of it."""
    rules_of: dict[str | None, set[str]] = {}
    for each in group:
        rules_of.setdefault(each.drug, set()).add(each.rule)
    every_rule = set().union(*rules_of.values())
    goes_home = any(each.section == "discharge_medications" and each.times & AFTER for each in group)
    last_continued = {
        each.drug: each.start for each in group if each.rule == "continued" and each.section in DECIDING_SECTIONS
    }
    stops = {each.drug: each.start for each in group if each.rule in ("stopped now", "stopped earlier")}
    for each in group:
        rules = every_rule if each.drug is None else rules_of[each.drug] | rules_of.get(None, set())
        on_discharge_list = each.section == "discharge_medications"
        if each.rule == "mentioned" and rules - {"mentioned", "other person", "given earlier"}:
            each.times = 0
        elif each.rule not in TAKING:
            continue
        elif on_discharge_list or (each.rule == "listed" and scene.setting == DISCHARGE and not discharge_list):
            if (
                "started now" in rules
                and not rules & {"started earlier", "given earlier", "continued"}
                and sum(other.rule == "listed" for other in group[:50]) == 1
                and on_discharge_list
            ):
                each.times = AFTER
            elif (
                not on_discharge_list
                and rules & {"stopped now", "stopped earlier"}
                and stops.get(each.drug, 0) > each.start
            ):
                each.times = BEFORE
        elif scene.setting == DISCHARGE and discharge_list and not goes_home and each.section not in DECIDING_SECTIONS:
            each.times = BEFORE
        elif each.drug in last_continued and last_continued[each.drug] > stops.get(each.drug, 0):
            continue
        elif "stopped now" in rules:
            each.times = BEFORE | DURING
        elif (
            "stopped earlier" in rules
            and (each.rule != "listed" or scene.setting != CLINIC)
            and stops.get(each.drug, stops.get(None, 0)) > each.start
        ):
            each.times = BEFORE
        elif (
            "started now" in rules
            and each.rule != "listed"
            and each.section in DECIDING_SECTIONS
            and not rules & {"listed"}
        ):
            each.times = 0
