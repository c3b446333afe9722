"""The model card: what a model is, who it is for, and how well it did."""

from collections.abc import Mapping, Sequence

import numpy as np

from chart2model.metrics.metric import Metric
from chart2model.models.equation import EquationParameters
from chart2model.models.model import Model
from chart2model.models.predictors import UNBOUNDED, Category, Number
from chart2model.models.regression.equation import written_out
from chart2model.models.regression.parameters import LinearPredictor, MultinomialParameters
from chart2model.report.publishing.points import Score
from chart2model.report.publishing.program import NotPossible
from chart2model.report.sections import Grid, Section
from chart2model.report.wording import METRICS, percent

KEY_METRICS = (
    "c_statistic",
    "c_harrell",
    "auc",
    "calibration_slope",
    "observed_to_expected",
    "ici",
    "brier",
    "r2",
    "rmse",
)
MOST_LISTED = 200
Performance = Mapping[str, Metric]


def predicts(model: Model) -> str:
    target = model.outcome
    if not target.is_risk:
        return f"It predicts {target.title}."
    by = f" by time {target.horizon:g}, in the units of {target.time}" if target.horizon else ""
    by = f" within {target.horizon:,g} days" if target.horizon and model.records else by
    return f"It gives the risk of {target.title}{by}."


def who_for(model: Model) -> list[str]:
    origin, sentences = model.origin, []
    if "n" in origin:
        events = f", {origin['events']:,} of them with the outcome" if origin.get("events") else ""
        sentences.append(f"It was {'updated' if 'update' in origin else 'developed'} on {origin['n']:,} rows{events}.")
    if origin.get("published"):
        sentences.append(f"Its source: {origin['published'].rstrip('.')}.")
    numbers = [
        each for each in model.predictors if isinstance(each, Number) and each.percentiles[0] < each.percentiles[4]
    ]
    if ranges := [
        f"{each.title} from {each.show(each.percentiles[0])} to {each.show(each.percentiles[4])}"
        for each in numbers[:5]
    ]:
        sentences.append(f"From the 5th to the 95th percentile, its first patients had {'; '.join(ranges)}.")
    return [
        *sentences,
        "It is for patients like those, measured in the same way. Validate it before use anywhere else.",
    ]


def equation_text(model: Model) -> str:
    parameters = model.parameters
    if isinstance(parameters, MultinomialParameters):
        lines = written_out(dict(parameters.equations))
    elif isinstance(parameters, LinearPredictor):
        lines = written_out({"": parameters})
    elif isinstance(parameters, EquationParameters):
        lines = parameters.written_out({each.name: each for each in model.predictors})
    else:
        raise NotPossible("only a regression has one")
    return "\n".join([*lines, "", "[a=b] is 1 if true and 0 if not. The model file has every digit.", ""])


def card_sections(model: Model, scores: Sequence[Score], measured: Mapping[str, Performance]) -> list[Section]:
    """`measured` has the model's performance in some data, and then each score's."""
    how = [model.origin["procedure"]] if "procedure" in model.origin else []
    if model.threshold is not None:
        how.append(f"A risk of {model.threshold:.4g} or more is called positive.")
    rows = [[each.title, _allowed(each), _if_missing(model, each)] for each in model.predictors[:MOST_LISTED]]
    title = "Predictors" + f": the first {len(rows)} of {len(model.predictors):,}" * (len(rows) < len(model.predictors))
    sections = [
        Section("The model", how, [Grid(title, ["Predictor", "Values", "If missing"], rows)]),
        _performance(model),
    ]
    sections += [_points(score) for score in scores]
    if measured:
        note = "On the development data every column is flattered, so read only the differences."
        heading = "What the rounding costs" if scores else "In the data given"
        sections.append(Section(heading, grids=[_table("Performance in the data given (95% CI)", measured)], note=note))
    elif scores:
        unknown = "It has not been measured. Run publish with --data before a score is used in place of the model."
        sections.append(Section("What the rounding costs", [unknown]))
    return sections


def _allowed(predictor: Number | Category) -> str:
    if isinstance(predictor, Category):
        return ", ".join(predictor.levels)
    return "any number" if predictor.range == UNBOUNDED else " to ".join(map(predictor.show, predictor.range))


def _if_missing(model: Model, predictor: Number | Category) -> str:
    if predictor.required or model.parameters.method == "rule":
        return "an error" if predictor.required else "undetermined"
    is_estimated = predictor.name in model.imputer or model.parameters.takes_gaps
    return "imputed" if is_estimated else predictor.show(model.fill[predictor.name])


def _performance(model: Model) -> Section:
    saved = model.origin.get("performance")
    if not saved:
        return Section("Performance", ["None is recorded. Measure it with chart2model validate."])
    metrics = {
        name: Metric(*np.array([own[part] for part in ("estimate", "lower", "upper")], float))
        for name, own in saved.items()
    }
    note = "From internal validation, which repeats the whole procedure. Another place or time may give less."
    return Section("Performance", grids=[_table("Validated performance (95% CI)", {"Estimate": metrics})], note=note)


def _table(title: str, columns: Mapping[str, Performance]) -> Grid:
    names = [name for name in KEY_METRICS if all(name in each for each in columns.values())]
    rows = [
        [METRICS[name].title, *(f"{each[name]:.{METRICS[name].digits}f}" for each in columns.values())]
        for name in names
    ]
    return Grid(title, ["Measure", *columns], rows)


def _points(score: Score) -> Section:
    lines = score.points.drop("method").rows()
    points = [
        [name * (at == 0 or name != lines[at - 1][0]), value, str(own)] for at, (name, value, own) in enumerate(lines)
    ]
    risks = [[str(total), percent(risk)] for _, total, risk in score.risks.rows()]
    grids = [
        Grid("Points", ["Predictor", "Value", "Points"], points),
        Grid("From points to risk", ["Total", "Risk"], risks),
    ]
    heading = "Points by the Framingham method" if score.method == "framingham" else "Points by a scaling factor"
    return Section(heading, [score.basis, "A band of a number counts as its middle."], grids)
