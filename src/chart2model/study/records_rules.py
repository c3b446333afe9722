"""Lets a rule algorithm compare results as they were recorded: <200 is not known to be at least 180."""

from dataclasses import replace

from chart2model.errors import StudyError
from chart2model.features.conditions import THRESHOLD_KEYS, parse_condition
from chart2model.features.definitions import VALUE_SUMMARIES, Feature
from chart2model.models.rule import SIGNS
from chart2model.study.records_file import RecordsStudy, models_by_method

LISTS = ("all", "any", "none")


def with_rule_features(study: RecordsStudy) -> tuple[RecordsStudy, list[str]]:
    """Each comparison of a summary of results becomes a yes-or-no feature. Also gives those features' names."""
    features, made = dict(study.definitions.features), []
    for model in models_by_method(study.rest, "rule"):
        model["predictors"] = []
        for conditions in (model[key] for key in LISTS if isinstance(model.get(key), list)):
            for position, text in enumerate(conditions):
                try:
                    name, sign, operand = parse_condition(str(text))
                except ValueError as error:
                    raise StudyError(f"{study.source}: {error}.") from None
                if (own := features.get(name)) and sign in THRESHOLD_KEYS and _takes_a_threshold(own):
                    conditions[position] = name = f"{name} {THRESHOLD_KEYS[sign].replace('_', ' ')} {operand}"
                    features[name] = _compared(own, sign, float(operand))
                    made.append(name)
                model["predictors"].append(name)
    return replace(study, definitions=study.definitions.changed(features=features)), made


def _takes_a_threshold(feature: Feature) -> bool:
    rises_with_results = feature.summary in VALUE_SUMMARIES and feature.summary not in ("sd", "change")
    return rises_with_results and not (feature.has_threshold or feature.log) and feature.per in (None, "upper_limit")


def _compared(feature: Feature, sign: str, limit: float) -> Feature:
    otherwise = None if feature.otherwise is None else float(SIGNS[sign](feature.otherwise, limit))
    return feature.changed(**{THRESHOLD_KEYS[sign]: limit}, label=None, otherwise=otherwise)
