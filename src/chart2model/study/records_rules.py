"""Lets a rule algorithm compare results as they were recorded: <200 is not known to be at least 180."""

from dataclasses import replace

from chart2model.errors import StudyError
from chart2model.features.conditions import THRESHOLD_KEYS, parse_condition
from chart2model.features.definitions import VALUE_SUMMARIES
from chart2model.study.records_file import RecordsStudy

LISTS = ("all", "any", "none")


def with_rule_features(study: RecordsStudy) -> tuple[RecordsStudy, list[str]]:
    """Each comparison of a summary of results becomes a yes-or-no feature. Also gives those features' names."""
    features, made = dict(study.definitions.features), []
    models = study.rest.get("model", [])
    for model in models if isinstance(models, list) else [models]:
        if not isinstance(model, dict) or model.get("method") != "rule":
            continue
        model["predictors"] = []
        for conditions in (model[key] for key in LISTS if isinstance(model.get(key), list)):
            for position, text in enumerate(conditions):
                try:
                    name, sign, operand = parse_condition(str(text))
                except ValueError as error:
                    raise StudyError(f"{study.source}: {error}.") from None
                own = features.get(name)
                monotone = own and own.summary in VALUE_SUMMARIES and own.summary not in ("sd", "change")
                if (
                    own
                    and monotone
                    and sign in THRESHOLD_KEYS
                    and not own.has_threshold
                    and not own.log
                    and own.per in (None, "upper_limit")
                ):
                    key = THRESHOLD_KEYS[sign]
                    conditions[position] = name = f"{name} {key.replace('_', ' ')} {operand}"
                    features[name] = own.changed(**{key: float(operand)}, label=None, otherwise=None)
                    if own.otherwise is not None:
                        features[name] = features[name].changed(
                            otherwise=float(_holds(own.otherwise, sign, float(operand)))
                        )
                    made.append(name)
                model["predictors"].append(name)
    return replace(study, definitions=study.definitions.changed(features=features)), made


def _holds(value: float, sign: str, limit: float) -> bool:
    return ("=" in sign and value == limit) or (value > limit if ">" in sign else value < limit)
