"""Coronary events, tests and symptoms."""

import re
from collections.abc import Iterator

from chart2model.text.dates import Time
from chart2model.text.passage import Hit
from chart2model.text.risk.scene import (
    DECIDING_SECTIONS,
    DISCHARGE,
    INPATIENT,
    PAST_SECTIONS,
    PROCEDURE,
    Scene,
    Words,
    objection,
)
from chart2model.text.risk.tags import BEFORE, DURING, Candidate

EVENTS = ("infarction", "event", "cardiomyopathy", "revascularisation", "some_vessel", "old_stent")
TESTS = ("stress_test", "provoked_ischemia", "coronary_artery", "lesion", "vessel_disease")
SYMPTOMS = ("angina", "chest_pain")
KINDS = (*EVENTS, *TESTS, *SYMPTOMS)
CORONARY = frozenset(("cad", "vessel_disease", "infarction", "revascularisation", "angina", "coronary_artery"))
TOLD_SECTIONS = ("present_illness", "chief_complaint")
PERCENT = re.compile(
    r"(?P<under>(?:[<≤]|\b(?:less\s+than|under|below))\s*)?"
    r"(?<![\d.])(?P<least>\d{2,3})(?:\s?%?\s?(?:-|to)\s?\d{2,3})?\s?(?:%|percent)"
)
LEAST_STENOSIS = 50
LIKELY = ("probable", "suggestion")  # reports of tests always hedge


def coronary_candidates(scene: Scene, words: Words) -> Iterator[Candidate]:
    findings = Words(scene.findings)
    for hit in scene.of_kind(*EVENTS):
        yield scene.candidate(hit, "CAD", "event", *_event(scene, words, findings, hit))
    for hit in scene.of_kind(*TESTS):
        if verdict := _test(scene, words, findings, hit):
            yield scene.candidate(hit, "CAD", "test", *verdict)
    symptoms = list(scene.of_kind(*SYMPTOMS))
    explained = any(_is_explained(words, hit) for hit in symptoms if "chest_pain" in hit.kinds and not hit.negated)
    explained = explained or any(_rules_out(scene, hit) for hit in scene.of_kind("other_cause"))
    for hit in symptoms:
        yield scene.candidate(hit, "CAD", "symptom", *_symptom(scene, words, findings, hit, explained))


def _event(scene: Scene, words: Words, findings: Words, hit: Hit) -> tuple[int, str]:
    reason = objection(hit)
    if reason and not (reason == "negated" and "old_stent" in hit.kinds):
        return 0, reason
    if words.of(hit.sentence, "counselling") and not hit.historical:
        return 0, "hypothetical"
    if "cardiomyopathy" in hit.kinds:
        return BEFORE, "earlier"
    section, time = scene.section(hit), scene.time_near(hit, 40) or _time_of_test(scene, findings, hit)
    when = (time.when or "earlier") if time else "earlier" if hit.historical or section in PAST_SECTIONS else None
    if hit.kinds.isdisjoint(("infarction", "event")):
        if _is_elsewhere(scene, words, findings, hit):
            return 0, "other vessel"
        if when == "later" or (when != "earlier" and _is_planned(words, hit)):
            return 0, "planned"
        is_now = scene.setting == PROCEDURE and section not in TOLD_SECTIONS and "old_stent" not in hit.kinds
    else:
        sentence = scene.sentence(hit)
        is_pattern = words.near(hit, "tracing", 5) or (words.before(hit, "tracing") and " old " in sentence)
        if is_pattern and "stemi" not in sentence and "elevation" not in sentence:
            return 0, "tracing"
        is_acute = scene.setting == INPATIENT or (words.before(hit, "now", 3) and scene.setting != DISCHARGE)
        is_now = bool(is_acute) and section in (*DECIDING_SECTIONS, "chief_complaint", "course", "")
    return (DURING, "today") if when == "today" or (is_now and not when) else (BEFORE, "earlier")


def _time_of_test(scene: Scene, findings: Words, hit: Hit) -> Time | None:
    """The time of the test that this sentence, or one just before it, names."""
    for sentence in range(hit.sentence, hit.sentence - 3, -1):
        for test in reversed(findings.of(sentence)):
            if (
                test.first <= hit.first
                and not test.kinds.isdisjoint(("catheterisation", "stress_test"))
                and not hit.historical
            ):
                return scene.time_near(test, 40)
    return None


def _is_elsewhere(scene: Scene, words: Words, findings: Words, hit: Hit) -> bool:
    if "revascularisation" in hit.kinds or findings.near(hit, "coronary_artery", 12):
        return False
    if words.near(hit, "other_site", 6):
        return True
    return CORONARY.isdisjoint(scene.kinds) and not _stands_alone(scene, words, hit)


def _is_planned(words: Words, hit: Hit) -> bool:
    planned, done = words.before(hit, "planned", 6), words.before(hit, "done", 8)
    if planned:
        return not done or done.first < planned.first
    return not done and words.after(hit, "planned", 0) is not None


def _stands_alone(scene: Scene, words: Words, hit: Hit) -> bool:
    """A stent or a bypass in a history, with no vessel named, is the heart's."""
    return bool(hit.historical) and not words.of(hit.sentence, "other_site") and scene.setting != PROCEDURE


def _test(scene: Scene, words: Words, findings: Words, hit: Hit) -> tuple[int, str] | None:
    if "stress_test" in hit.kinds:
        sequel = [word for word in words.of(hit.sentence + 1, "ischemia") if scene.written(word).startswith("isch")]
        results = words.of(hit.sentence, "ischemia") or sequel
        # "Abnormal" must be said of the test itself, and not of the resting ECG.
        results = [
            each
            for each in results
            if scene.written(each) != "abnormal" or not scene.after(each, 5).startswith((" ekg", " ecg"))
        ]
        is_ahead = words.before(hit, "planned", 4) or words.after(hit, "pending")
        shown = not is_ahead and any(not objection(result, LIKELY) for result in results)
    elif "provoked_ischemia" in hit.kinds:
        shown = not words.before(hit, "planned", 4) and not words.near(hit, "other_site", 2)
    elif "lesion" in hit.kinds:
        shown = scene.setting == PROCEDURE and {"catheterisation", "coronary_artery"} <= scene.kinds
        shown = shown and not words.of(hit.sentence, "other_site") and _is_narrowed(scene, words, hit)
    elif "vessel_disease" in hit.kinds:
        shown = bool(findings.of(hit.sentence, "catheterisation") or findings.of(hit.sentence - 1, "catheterisation"))
        shown = shown or (scene.setting == PROCEDURE and "catheterisation" in scene.kinds)
    else:
        shown = _is_narrowed(scene, words, hit)
    if not shown:
        return None
    if reason := objection(hit, LIKELY):
        return 0, reason
    test = findings.before(hit, "catheterisation") or hit
    time = scene.time_near(hit, 30) or _time_of_test(scene, findings, hit)
    if time and time.when == "today":
        return DURING, "today"
    is_past = (
        (hit.historical and "lesion" not in hit.kinds)
        or (test is not hit and test.historical)
        or time
        or scene.section(hit) in (*PAST_SECTIONS, *TOLD_SECTIONS)
    )
    return (DURING, "today") if scene.setting == PROCEDURE and not is_past else (BEFORE, "earlier")


def _is_narrowed(scene: Scene, words: Words, vessel: Hit) -> bool:
    passage = scene.passage
    start, end = (
        max(passage.starts[vessel.sentence], vessel.start - 70),
        min(passage.ends[vessel.sentence], vessel.end + 110),
    )
    others = words.of(vessel.sentence, "not_a_stenosis")
    for percent in PERCENT.finditer(passage.text, start, end):
        is_other = any(-3 <= percent.start("least") - other.end < 20 for other in others)
        if LEAST_STENOSIS <= int(percent["least"]) <= 100 and not percent["under"] and not is_other:
            return True
    occlusion, severe = words.near(vessel, "occlusion", 8), words.near(vessel, "severe", 8)
    if occlusion and not objection(occlusion):
        return True
    return bool(
        severe
        and not objection(severe)
        and words.after(severe, "stenosis", 2)
        and "coronary artery" not in scene.written(vessel)
        and "catheterisation" in scene.kinds
    )


def _rules_out(scene: Scene, cause: Hit) -> bool:
    return (
        not objection(cause)
        and not cause.historical
        and (scene.section(cause) in DECIDING_SECTIONS or "chest" in scene.written(cause))
    )


def _is_explained(words: Words, pain: Hit) -> bool:
    cause = words.near(pain, "not_cardiac", 8)
    return cause is not None and (not cause.negated or cause.negated == "resolved")


def _symptom(scene: Scene, words: Words, findings: Words, hit: Hit, explained: bool) -> tuple[int, str]:
    if reason := objection(hit):
        return 0, reason
    section = scene.section(hit)
    if words.after(hit, "over", 0) or "medications" in section:
        return 0, "negated"
    if "chest_pain" in hit.kinds:
        if explained:
            return 0, "not cardiac"
        worked_up = not CORONARY.isdisjoint(scene.kinds) or not scene.kinds.isdisjoint(
            ("stress_test", "catheterisation")
        )
        if not worked_up and not any(words.of(hit.sentence + step, "cardiac") for step in (0, 1)):
            return 0, "not cardiac"
    time = scene.time_near(hit, 60)
    is_today = time and time.when == "today" and not findings.of(hit.sentence, "catheterisation")
    if is_today or (
        scene.setting == INPATIENT
        and not hit.historical
        and (section in ("chief_complaint", *DECIDING_SECTIONS) or words.before(hit, "now"))
    ):
        return BEFORE | DURING, "today"
    return BEFORE, "earlier"
