"""The sections of the results that stand alone: an update, a comparison, a correction, pooled sites and providers."""

from dataclasses import dataclass, field

import numpy as np

from chart2model.metrics.corrections import Corrected
from chart2model.metrics.disclosure import hidden_rows, is_small
from chart2model.metrics.evaluation import Performance
from chart2model.metrics.extraction import ClassAgreement
from chart2model.report.sections import HIDDEN, Grid, Plot, Section
from chart2model.report.topics import decisions, sections_for
from chart2model.report.topics.drawing import drawn
from chart2model.report.wording import METRICS, as_percent, p_value
from chart2model.tables.table import Origin
from chart2model.validation.extraction import Compared
from chart2model.validation.topics.groups import Sites
from chart2model.validation.topics.monitoring import Providers
from chart2model.validation.updating import Updated

Result = Updated | Compared | Corrected | Sites | Providers
METHODS = {
    "original": "The original model was kept",
    "intercept": "The intercept, or baseline, was refitted",
    "slope": "The intercept, or baseline, and the slope were refitted",
    "refit": "Every coefficient was refitted",
    "lecture-intercept": "The baseline risk was scaled by observed over expected",
    "lecture-slope": "The outcome was regressed on the old risk itself",
}
SIMPLER = {"original": "Keep the original", "intercept": "New intercept", "slope": "New intercept and slope"}
JUDGED = (
    "c_statistic",
    "c_harrell",
    "rmse",
    "r2",
    "calibration_slope",
    "calibration_intercept",
    "observed_to_expected",
    "ici",
    "brier",
    "log_loss",
)
CLASS_TITLES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
}
OVERALL = {
    "accuracy": "Accuracy",
    "kappa": "Cohen’s kappa",
    "extracted": "Share with a value extracted",
    "accuracy_where_extracted": "Accuracy among those",
}


@dataclass(frozen=True)
class Page:
    title: str
    summary: list[str]
    sections: list[Section]
    worries: list[str] = field(default_factory=list)
    source: Origin | None = None


def page_for(result: Result, shareable: bool = True) -> Page:
    """Unless `shareable`, a comparison's small counts are shown."""
    if isinstance(result, Updated):
        return _update(result)
    if isinstance(result, Compared):
        return _comparison(result, shareable)
    if isinstance(result, Corrected):
        return _correction(result)
    title = "Performance across sites" if isinstance(result, Sites) else "Outcomes by provider"
    return Page(title, [], sections_for([result]), result.worries)


def _update(result: Updated) -> Page:
    made, before, after = result.update, result.before, result.after
    summary = [
        f"{METHODS[made.method]}, on {len(result.rows):,} rows.",
        f"Before and after were judged {result.basis}.",
    ]
    names = [name for name in JUDGED if name in after.metrics and name in METRICS]
    rows = [
        [METRICS[name].title, *(f"{each.metrics[name]:.{METRICS[name].digits}f}" for each in (before, after))]
        for name in names
    ]
    plots = []
    if isinstance(before, Performance) and isinstance(after, Performance):
        curves = {"Before": before.calibration, "After": after.calibration}
        plots.append(
            Plot(
                "update",
                "Calibration",
                "With 95% intervals, on rows that the update did not see.",
                drawn("before_and_after", curves),
            )
        )
    sections = [
        Section(
            "Before and after", grids=[Grid("Performance (95% CI)", ["Metric", "Before", "After"], rows)], plots=plots
        )
    ]
    grids = []
    if made.tests:
        tests = [[SIMPLER[name], p_value(p), "chosen" * (name == made.method)] for name, p in made.tests.items()]
        grids.append(
            Grid(
                "Closed test: the simplest that is not rejected at 5% is chosen",
                ["Model", "p against the fullest", ""],
                tests,
            )
        )
    if made.estimates:
        grids.append(
            Grid(
                "Estimates from all rows",
                ["", "Estimate (95% CI)"],
                [[name, f"{each:.4f}"] for name, each in made.estimates.items()],
            )
        )
    sections += [Section("The update", grids=grids)] if grids else []
    sections += sections_for([result.decision] if result.decision else [])
    return Page(f"Update of {result.model.title or 'a model'}", summary, sections, result.notes, result.source)


def _comparison(result: Compared, shareable: bool) -> Page:
    overall = result.overall
    counts = overall.confusion
    hidden = hidden_rows(counts.reshape(-1, 1)).reshape(counts.shape) & shareable
    for axis, table in ((0, counts), (1, counts.T)):  # nor may a row's or a column's total give a cell away
        own = hidden if axis == 0 else hidden.T
        for row in np.flatnonzero(own.any(axis=1)):
            own[row] = hidden_rows(table[row][:, None], own[row])
    cells = np.where(hidden, HIDDEN, [[f"{count:,}" for count in row] for row in counts]).tolist()
    confusion = [[name, *row] for name, row, own in zip(overall.names, cells, counts, strict=True) if own.any()]
    rare = {
        name for name, total in zip(overall.names, counts.sum(axis=1), strict=True) if shareable and is_small(total)
    }
    classes = [
        [name, *([HIDDEN] if name in rare else (as_percent(own[key]) for key in CLASS_TITLES))]
        for name, own in overall.classes.items()
    ]
    sections = [
        Section(
            "Agreement",
            grids=[
                Grid(
                    "Overall",
                    ["", "Estimate (95% CI)"],
                    [[OVERALL[name], f"{each:.3f}"] for name, each in overall.metrics.items()],
                ),
                Grid("Each class against the rest, % (95% CI)", ["Class", *CLASS_TITLES.values()], classes),
                Grid("Rows, by reference down and extracted across", ["", *overall.names], confusion),
            ],
        )
    ]
    if choice := result.choice:
        rows = [[decisions.TITLES[name], decisions.known(each)] for name, each in choice.measures.items()]
        text = f"F1 is best when a score of {choice.cut.threshold:g} or more is called positive."
        sections.append(
            Section("Threshold", [text], [Grid("Cross-validated, with the choosing", ["", "Estimate (95% CI)"], rows)])
        )
    if result.subgroups:
        sections.append(
            Section("Subgroups", grids=[_subgroups(column, own, shareable) for column, own in result.subgroups.items()])
        )
    summary = [
        f"In {overall.n:,} rows, the extracted value agrees with the reference in "
        f"{as_percent(overall.metrics['accuracy'])} per cent."
    ]
    return Page("An extracted variable against its reference", summary, sections, result.notes, result.source)


def _subgroups(column: str, groups: dict[str, ClassAgreement], shareable: bool) -> Grid:
    right = np.array([each.confusion.trace() for each in groups.values()])
    hidden = hidden_rows(np.column_stack([right, np.array([each.n for each in groups.values()]) - right])) & shareable
    rows = [
        [name, HIDDEN]
        if is_hidden
        else [name, f"{each.n:,}", *(f"{each.metrics[key]:.3f}" for key in ("accuracy", "kappa"))]
        for (name, each), is_hidden in zip(groups.items(), hidden, strict=True)
    ]
    return Grid(f"By {column} (95% CI)", [column, "Rows", "Accuracy", "Kappa"], rows)


def _correction(result: Corrected) -> Page:
    labels = ["Prevalence"] if len(result.prevalences) == 1 else ["Risk of the unexposed", "Risk of the exposed"]
    rows = [
        [label, f"{result.flagged[place]:.4f}", f"{each:.4f}"]
        for place, (label, each) in enumerate(zip(labels, result.prevalences, strict=True))
    ]
    rows += [
        [name.replace("_", " ").capitalize(), f"{result.uncorrected[name]:.3f}", f"{each:.3f}"]
        for name, each in result.effects.items()
    ]
    grid = Grid("Corrected for the algorithm’s errors", ["", "As flagged", "Corrected (95% CI)"], rows)
    return Page(
        "Corrected estimates",
        [],
        [Section("Estimates", grids=[grid], note="Intervals include the uncertainty of the validation.")],
        result.notes,
    )
