"""When each drug is taken, from what its sentence says and where it stands."""

import re
from collections.abc import Iterator
from itertools import groupby

from chart2model.text.passage import Hit
from chart2model.text.risk.drug_actions import Action, actions
from chart2model.text.risk.drug_names import Drug
from chart2model.text.risk.scene import (
    CLINIC,
    DECIDING_SECTIONS,
    DISCHARGE,
    INPATIENT,
    NARRATIVE_SECTIONS,
    PROCEDURE,
    Scene,
    Words,
)
from chart2model.text.risk.tags import AFTER, ALWAYS, BEFORE, DURING, MEDICATION, Candidate

TIMES = {
    **dict.fromkeys(("listed", "mentioned", "continued", "started earlier"), ALWAYS),
    "started now": AFTER,
    "planned": AFTER,
    "stopped now": BEFORE | DURING,
    "stopped earlier": BEFORE,
    "given now": DURING,
    "given earlier": BEFORE,
}
LISTS = ("medications", "discharge_medications")
EYE_DROPS = ("timolol", "betaxolol", "carteolol")
ENDED = re.compile(r"\b(?:for|until|during|briefly|ago|past|last|once|in|when|while|before)\b")
INFUSED = re.compile(r" (?:drip|gtt|infusion)")
CONDITION = re.compile(r"[^,;(]*,?\sif\s(?!needed|chest|pain|symptom)")


def drug_mentions(scene: Scene, words: Words, drugs: list[Drug]) -> Iterator[Candidate]:
    for _, group in groupby(drugs, lambda drug: drug.hit.sentence):
        own = list(group)
        if not any(drug.category for drug in own):
            continue
        for drug, action in zip(own, actions(scene, words, own), strict=True):
            if drug.category:
                rule = _objection(scene, words, drug, action) or _rule(scene, drug.hit, action)
                times = TIMES.get(rule, 0) | _further_times(scene, words, drug.hit, rule, action)
                yield scene.candidate(drug.hit, MEDICATION, drug.category, times, rule, drug.generic)


def _objection(scene: Scene, words: Words, drug: Drug, action: Action) -> str:
    hit, section, (name, verb) = drug.hit, scene.section(drug.hit), action
    if hit.other_person and not (hit.other_person == "relative" and section in (*LISTS, *DECIDING_SECTIONS)):
        return "other person"
    if name == "allergy" or section == "allergies":
        return "allergy"
    if drug.generic in EYE_DROPS and (words.near(hit, "eye", 8) or "%" in scene.after(hit, 16)):
        return "eye drops"
    is_open = name not in ("continue", "adjust") and section not in LISTS
    has_condition = hit.hypothetical == "condition" or (
        name in ("", "start", "switch") and CONDITION.match(scene.after(hit, 40))
    )
    if name == "consider" or (is_open and has_condition):
        return "considered"
    if name == "instead":
        return "replaced"
    if verb and verb.negated and name in ("start", "started", "give", "treated", "stop", "stopped"):
        return "" if name.startswith("stop") else "negated"
    return (
        "negated"
        if hit.negated not in ("", "resolved") and name not in ("treated", "past", "stop", "stopped", "lapsed")
        else ""
    )


def _rule(scene: Scene, hit: Hit, action: Action) -> str:
    section, (name, verb) = scene.section(hit), action
    if name in ("stop", "stopped") and verb and verb.negated:
        return "continued"
    if name in ("stop", "stopped", "past", "lapsed") or (
        section == "past_medications" and name not in ("continue", "adjust")
    ):
        return "stopped now" if name not in ("past", "lapsed") and _stops_now(scene, hit, action) else "stopped earlier"
    if name == "first_dose_ahead":
        return "started now"
    if section == "given_medications":
        return "given now"
    if section in (*LISTS, "new_medications"):
        return "started now" if _is_new_on_list(scene, hit, action) else "listed"
    if name == "started" and scene.setting == DISCHARGE and INFUSED.match(scene.after(hit, 12)):
        return "given earlier"
    if name in ("start", "started"):
        told = section in NARRATIVE_SECTIONS and scene.setting != INPATIENT
        return "started now" if (name == "start" and not told) or _is_now(scene, hit, verb) else "started earlier"
    if name in ("give", "treated", "was_on"):
        return _given(scene, hit, action)
    if (
        scene.setting == PROCEDURE
        and section == "plan"
        and (not name or (verb and "will be" in scene.before(verb, 12)))
    ):
        return "planned"
    if name in ("continue", "adjust"):
        return "continued"
    return "given now" if scene.setting == PROCEDURE and section == "procedure" else "mentioned"


def _further_times(scene: Scene, words: Words, hit: Hit, rule: str, action: Action) -> int:
    """A first dose on the day of a start, or a plan to go on with what was given."""
    if rule == "started now":
        dose = words.after(hit, "give", 14)
        if dose and not re.search(r"dose|injection|mg|was|\d", scene.before(dose, 16)):
            dose = None
        given = (
            dose
            and not dose.negated
            and scene.written(dose) in ("given", "administered", "loaded")
            and "samples" not in scene.sentence(hit)
        )
        return DURING if given or (scene.setting in (INPATIENT, PROCEDURE) and action.name == "started") else 0
    going_on = rule == "given now" and words.after(hit, "continue", 14)
    return AFTER if going_on and scene.written(going_on).startswith("continue") and not going_on.negated else 0


def _stops_now(scene: Scene, hit: Hit, action: Action) -> bool:
    time = scene.time_near(action.verb or hit, 12)
    if action.name == "stop" and not (time and time.when in ("earlier", None)):
        return scene.setting != DISCHARGE or scene.section(hit) not in ("course", "past_medications")
    if scene.section(hit) == "past_medications" and not time:
        heading = scene.passage.text[max(hit.start - 200, 0) : hit.start]
        return scene.setting != DISCHARGE and bool(
            re.search(r"this (?:encounter|visit)|today|ceased:|\bstop\b", heading)
        )
    return _is_now(scene, hit, action.verb)


def _is_new_on_list(scene: Scene, hit: Hit, action: Action) -> bool:
    name, verb = action
    if scene.setting == DISCHARGE:  # most of what is new there was begun during the stay
        return verb is not None and verb.first > hit.last and (name == "start" or scene.written(verb) == "new")
    if name == "start" or scene.section(hit) == "new_medications":
        return True
    if name == "started" and verb and scene.written(verb) == "new":
        time = scene.time_near(verb, 12)
        return not time or time.when in ("today", "later")
    return name == "started" and _is_now(scene, hit, verb)


def _is_now(scene: Scene, hit: Hit, verb: Hit | None) -> bool:
    """Whether what is told in the past tense was done at this visit."""
    if time := scene.time_near(verb or hit, 12 if scene.setting == DISCHARGE else 50):
        return time.when in ("today", "later")
    section = scene.section(hit)
    if scene.setting == DISCHARGE or section in (*LISTS, "past_medications"):
        return False
    if (
        section in DECIDING_SECTIONS
        or (section == "course" and scene.setting == INPATIENT)
        or (scene.setting == PROCEDURE and section == "procedure")
    ):
        return True
    # In a letter or a case report, what is decided comes last.
    if "i have " in scene.before(verb or hit, 15) or "i've " in scene.before(verb or hit, 15):
        return True
    return hit.start > 0.6 * len(scene.passage.text) and scene.sections.isdisjoint(DECIDING_SECTIONS)


def _given(scene: Scene, hit: Hit, action: Action) -> str:
    time, section = scene.time_near(action.verb or hit, 60), scene.section(hit)
    if time and time.when == "today":
        return "given now"
    if action.name == "was_on":
        is_habit = (
            action.verb and scene.written(action.verb) in ("took", "used") and not ENDED.search(scene.sentence(hit))
        )
        return "mentioned" if is_habit and scene.setting == CLINIC else "given earlier"
    if action.name == "treated" and (scene.setting == CLINIC or hit.historical):
        return "mentioned"
    if (
        time
        or scene.setting == DISCHARGE
        or (scene.setting == CLINIC and section not in (*DECIDING_SECTIONS, "procedure"))
    ):
        return "given earlier"
    return "given now"
