"""Measurements that pass a risk factor's limit."""

import re
from collections.abc import Iterator, Mapping

from chart2model.text.measurement import Measurement
from chart2model.text.risk.scene import DISCHARGE, INPATIENT, NARRATIVE_SECTIONS, PAST_SECTIONS, Scene, Words
from chart2model.text.risk.tags import BEFORE, DURING, Candidate

TAGS = {
    "a1c": ("DIABETES", "A1C"),
    "fasting_glucose": ("DIABETES", "glucose"),
    "cholesterol": ("HYPERLIPIDEMIA", "high chol."),
    "ldl": ("HYPERLIPIDEMIA", "high LDL"),
    "blood_pressure": ("HYPERTENSION", "high bp"),
    "systolic": ("HYPERTENSION", "high bp"),
    "diastolic": ("HYPERTENSION", "high bp"),
    "bmi": ("OBESE", "BMI"),
    "waist": ("OBESE", "waist circum."),
}
VITAL_SIGNS = ("blood_pressure", "systolic", "diastolic", "bmi", "waist")
AT_REST = re.compile(r"\b(?:from |(?:resting|baseline|at rest)\D{0,28})$")
RISE = re.compile(r"peak|maxim|increas|\brose\b|respon")


def value_candidates(
    scene: Scene, words: Words, measurements: list[Measurement], limits: Mapping[str, float], female: bool
) -> Iterator[Candidate]:
    high = [each for each in measurements if each.name in TAGS and _is_high(each, limits, female)]
    # A range whose ends are both high stands for two values.
    fasting = {
        (each.value, each.date, each.start if each.from_table else 0): 1 + (each.second_value is not None)
        for each in high
        if each.name == "fasting_glucose"
    }
    for each in high:
        sentence = scene.passage.sentence_at(each.start)
        if each.name == "fasting_glucose" and sum(fasting.values()) < 2:
            times, rule = 0, "single value"
        elif (
            TAGS[each.name][1] == "high bp"
            and "stress_test" in scene.kinds
            and AT_REST.search(scene.passage.text, max(each.start - 40, 0), each.start)
            and not each.date
        ):
            times, rule = DURING, "at rest"
        elif TAGS[each.name][1] == "high bp" and _is_under_stress(scene, words, each, sentence):
            times, rule = 0, "under stress"
        else:
            times, rule = _time(scene, each, scene.passage.sections[sentence])
        yield scene.spanning(each.start, each.end, sentence, *TAGS[each.name], times, rule)


def _is_high(measurement: Measurement, limits: Mapping[str, float], female: bool) -> bool:
    name, value = measurement.name, measurement.standard_value
    if value is None or measurement.comparator in ("<", "<="):
        return False
    if name == "waist":
        return value >= limits["waist_women" if female else "waist_men"]
    if name == "blood_pressure":
        return value > limits["systolic"] or (measurement.second_value or 0) > limits["diastolic"]
    if name != "fasting_glucose":  # a range counts by its far end
        value = measurement.standard_second_value or value
    return value > limits[name] or (value == limits[name] and measurement.comparator == ">")


def _is_under_stress(scene: Scene, words: Words, pressure: Measurement, sentence: int) -> bool:
    if any(not word.negated and abs(word.start - pressure.start) < 80 for word in words.of(sentence, "exertion")):
        return True
    lead = scene.passage.text[max(scene.passage.starts[sentence], pressure.start - 80) : pressure.start]
    return "stress_test" in scene.kinds and bool(RISE.search(lead))


def _time(scene: Scene, measurement: Measurement, section: str | None) -> tuple[int, str]:
    if measurement.when == "today":
        return DURING, "dated today"
    if measurement.when or measurement.date:
        return BEFORE, "dated earlier"
    if scene.setting == DISCHARGE:
        return BEFORE, "undated"
    if measurement.name in VITAL_SIGNS:
        told = section in NARRATIVE_SECTIONS and scene.setting != INPATIENT and "examination" in scene.sections
        return BEFORE if told and measurement.name not in ("bmi", "waist") else DURING, "undated"
    return DURING if scene.setting == INPATIENT and section not in PAST_SECTIONS else BEFORE, "undated"
