"""Turns a published equation or point score, typed into a TOML file, into a model."""

import math
import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from chart2model.errors import StudyError, suggestion
from chart2model.models.baseline_hazard import Baseline
from chart2model.models.equation import EquationParameters, EquationTerm, Factor
from chart2model.models.model import Model, Parameters
from chart2model.models.outcomes import OutcomeSection
from chart2model.models.predictors import UNBOUNDED, Category, Number
from chart2model.models.regression.parameters import CoxParameters, FittedTerm, LogisticParameters
from chart2model.models.target import Target
from chart2model.records.section import Section
from chart2model.tables.documents import read_toml
from chart2model.tables.labels import is_yes_or_no, label_key, matching_keys


class Published(Section):
    title: str = ""
    source: str = ""
    method: Literal["logistic", "cox", "points"] = "logistic"
    outcome: OutcomeSection
    coefficients: dict[str, float | dict[str, float]] = Field(min_length=1)
    intercept: float | None = None
    baseline_survival: float | None = Field(None, gt=0, lt=1)
    per_point: float | None = None
    risks: dict[float, float] = Field(default_factory=dict)
    centres: dict[str, float] = Field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    typical: dict[str, float | str] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    labels: dict[str, str] = Field(default_factory=dict)
    threshold: float | None = Field(None, gt=0, lt=1)


def published_model(path: Path) -> Model:
    document = read_toml(path)
    if "data" in document and "coefficients" not in document:
        raise StudyError(f"{path.name} is a study file. Give the model.json that `chart2model run` wrote from it.")
    typed = Published.parse(document, path.name)
    try:
        return _model(typed)
    except ValueError as error:
        raise StudyError(f"{path.name}: {error}.") from None


def _model(typed: Published) -> Model:
    if len(typed.outcome.levels or ()) > 2 or typed.outcome.type not in (None, "binary", "time-to-event"):
        raise ValueError("a published model is of a yes-or-no outcome or a time to event. Remove type and levels")
    levels = {name: _levels(name, given) for name, given in typed.coefficients.items() if isinstance(given, dict)}
    terms = {key: _terms(key, given, levels) for key, given in typed.coefficients.items()}
    names = list(dict.fromkeys(factor.name for own in terms.values() for term in own for factor in term.factors))
    for table in ("centres", "ranges", "typical", "units", "labels"):
        known = list(terms) if table == "centres" else names
        for stray in getattr(typed, table).keys() - set(known):
            raise ValueError(
                f'[{table}] names "{stray}", which is not under [coefficients].{suggestion(stray, known)}'.rstrip(".?")
            )
    if typed.centres.keys() & levels.keys():
        raise ValueError("a category has no centre. Take its mean contribution off the intercept instead")
    shift = -sum(terms[key][0].coefficient * centre for key, centre in typed.centres.items())
    described = [_predictor(typed, name, levels.get(name)) for name in names]
    predictors, asked = [predictor for predictor, _ in described], typed.outcome
    target = Target(
        **asked.model_dump(include={"column", "label", "time", "horizon", "competing", "censored"}),
        type="time-to-event" if asked.time else "binary",
        event=asked.event or "",
    )
    every = [term for own in terms.values() for term in own]
    return Model(
        title=typed.title,
        outcome=target,
        predictors=predictors,
        fill={predictor.name: fill for predictor, fill in described},
        parameters=_parameters(typed, every, shift, {each.name: each for each in predictors}),
        threshold=typed.threshold,
        origin={"published": typed.source},
    )


def _levels(name: str, given: dict[str, float]) -> dict[str, float]:
    """With the reference, whose coefficient is 0, first."""
    if len(given) == 1 and is_yes_or_no(list(given)):
        given = {"no" if matching_keys(list(given), True) == ["1"] else "yes": 0.0} | given
    if 0 not in given.values() or len(given) < 2:
        raise ValueError(f'list every category of "{name}", with a coefficient of 0 for the reference')
    return dict(sorted(given.items(), key=lambda pair: pair[1] != 0))


def _terms(key: str, given: float | dict[str, float], levels: dict[str, dict[str, float]]) -> list[EquationTerm]:
    if isinstance(given, dict):
        listed = list(enumerate(levels[key].values()))[1:]
        return [
            EquationTerm(factors=[Factor(name=key, operation="=", operand=place)], coefficient=value)
            for place, value in listed
        ]
    factors = []
    for text in re.split(r"[*×]", key):
        name, _, level = (part.strip() for part in text.partition("="))
        keys = list(map(label_key, levels.get(name, ())))
        factor = (
            Factor(name=name, operation="=", operand=keys.index(label_key(level)))
            if label_key(level) in keys
            else Factor.parse(text)
        )
        if factor is None or (factor.name in levels and factor.operation != "="):
            raise ValueError(
                f'the term "{key}" cannot be read. Write x, log(x), x^2, x >= 65, sex=female, or a product with *'
            )
        factors.append(factor)
    return [EquationTerm(factors=factors, coefficient=given)]


def _predictor(typed: Published, name: str, levels: dict[str, float] | None) -> tuple[Number | Category, float]:
    typical, label = typed.typical.get(name), typed.labels.get(name)
    if levels:
        if typical is not None and typical not in levels:
            raise ValueError(f'the typical value of "{name}" is not one of its categories')
        category = Category(name=name, label=label, required=typical is None, levels=list(levels))
        return category, 0 if typical is None else list(levels).index(str(typical))
    low, high = typed.ranges.get(name, UNBOUNDED)
    if isinstance(typical, str) or not low < high:
        raise ValueError(f'"{name}" is a number, so it needs a number under [typical], and a rising range')
    middle = typical if typical is not None else (low + high) / 2 if name in typed.ranges else 1.0
    facts = {"unit": typed.units.get(name), "range": (low, high), "percentiles": (middle,) * 5}
    return Number.model_validate({"name": name, "label": label, "required": typical is None} | facts), middle


def _parameters(
    typed: Published, terms: list[EquationTerm], shift: float, predictors: dict[str, Number | Category]
) -> Parameters:
    horizon, is_points = typed.outcome.horizon, typed.method == "points"
    if is_points and (bool(typed.risks) == (typed.per_point is not None) or typed.centres):
        raise ValueError(
            "a point score needs either [risks], or per_point with an intercept or a baseline_survival; and no centres"
        )
    if not is_points and (typed.risks or typed.per_point is not None):
        raise ValueError('[risks] and per_point are for method = "points"')
    if not all(0 <= risk <= 1 for risk in typed.risks.values()):
        raise ValueError("each of [risks] is a probability, such as 0.16 for 16%")
    link: LogisticParameters | CoxParameters
    if typed.method == "cox" or typed.baseline_survival is not None:
        if typed.baseline_survival is None or not horizon or typed.method == "logistic":
            raise ValueError(
                'a Cox model needs method = "cox", baseline_survival, and time and horizon under [outcome]'
            )
        baseline = Baseline(horizon=horizon, times=[horizon], cumulative_hazard=[-math.log(typed.baseline_survival)])
        link = CoxParameters(intercept=(typed.intercept or 0) + shift, terms=[], knots={}, baseline=baseline)
    elif typed.intercept is None and not typed.risks:
        raise ValueError(
            "the intercept is missing. If none was published, give 0, and then run `update --method intercept`"
        )
    else:
        link = LogisticParameters(intercept=(typed.intercept or 0) + shift, terms=[], knots={})
    if is_points or any(len(term.factors) > 1 or term.factors[0].operation not in ("", "=") for term in terms):
        per_point = (typed.per_point or 0.0) if is_points else None
        return EquationParameters(terms=terms, link=link, per_point=per_point, risks=list(typed.risks.items()))
    return link.model_copy(update={"terms": [_plain_term(predictor, terms) for predictor in predictors.values()]})


def _plain_term(predictor: Number | Category, terms: list[EquationTerm]) -> FittedTerm:
    name = predictor.name
    columns = (
        {f"{name}={level}": place for place, level in enumerate(predictor.levels) if place}
        if isinstance(predictor, Category)
        else {name: 0}
    )
    own = [term for term in terms if term.factors[0].name == name]
    sums = [sum(term.coefficient for term in own if term.factors[0].operand == place) for place in columns.values()]
    return FittedTerm(predictors=(name,), columns=list(columns), coefficients=sums)
