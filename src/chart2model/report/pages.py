"""Assembles the HTML reports. Each is one file that needs nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from chart2model.metrics.disclosure import shareable_groups, singles_out
from chart2model.metrics.evaluation import Evaluation, Performance
from chart2model.report import effect_plots, performance_plots, verdict, wording
from chart2model.report.canvas import Picture, export, house_style
from chart2model.report.findings import Findings
from chart2model.report.forest import Forest
from chart2model.report.provenance import versions
from chart2model.tables.files import write_files

GROUPING_TITLES = {"c": "C: by deciles of risk", "h": "H: by fixed bands of risk"}


@dataclass(frozen=True)
class Report:
    html: str
    pictures: dict[str, Picture]


def study_report(findings: Findings) -> Report:
    validation, apparent = findings.procedure.validation, findings.procedure.apparent
    label = {"bootstrap": "Corrected", "cross-validation": "Cross-validated", "split-sample": "Held out"}[
        validation.method
    ]
    effects = findings.explanation.effects
    with house_style():
        figures = {"effects": effect_plots.effects(effects[: effect_plots.MOST_PANELS])} if effects else {}
        forest = Forest([contrast.odds_ratio for contrast in findings.explanation.contrasts])
        context = {"findings": findings, "forest": forest, "most_panels": effect_plots.MOST_PANELS}
        return _render("study.html", apparent, validation.performance, label, figures, True, **context)


def write_report(evaluation: Evaluation, path: str | Path, title: str = "Performance of predicted risks") -> None:
    """Writes the HTML report for the result of `evaluate` or `validate`."""
    performance = evaluation.performance
    summary = [verdict.who(evaluation.predictions, evaluation.outcome), *verdict.how_good(performance, "In these data")]
    context = {"title": title, "summary": summary, "worries": verdict.worries(performance) + evaluation.notes}
    with house_style():
        report = _render("evaluation.html", evaluation, performance, "Model", {}, False, **context)
    write_files({Path(path): report.html.encode()})


def _render(
    template: str,
    given: Evaluation,
    main: Performance,
    label: str,
    figures: Mapping[str, Figure],
    with_pdf: bool,
    **context: Any,
) -> Report:
    """`given` takes the risks as they are. `main` is the performance to lead with, which may be the same."""
    apparent = None if main is given.performance else given.performance
    groups = {name: shareable_groups(given.predictions, test.groups) for name, test in given.hosmer_lemeshow.items()}
    figures = {
        **figures,
        "roc": performance_plots.roc(main, label, apparent),
        "precision-recall": performance_plots.precision_recall(main, label, apparent),
        "calibration": performance_plots.calibration(main, label, apparent),
        "decision-curve": performance_plots.decision(main, label, apparent),
        "calibration-groups": performance_plots.grouped_calibration({GROUPING_TITLES[n]: g for n, g in groups.items()}),
    }
    pictures = {name: export(figure, with_pdf) for name, figure in figures.items()}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("chart2model.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "show": lambda value, spec: format(value, spec).replace("-", "−") if spec[-1] == "f" else format(value, spec),
        "as_percent": wording.as_percent,
        "as_ratio": wording.as_ratio,
        "percent": wording.percent,
        "p_value": wording.p_value,
    }
    html = environment.get_template(template).render(
        given=given,
        main=main,
        apparent=apparent,
        label=label,
        groups=groups,
        grouping_titles=GROUPING_TITLES,
        measures=main.thresholds.measures(given.beta),
        hidden_thresholds=[singles_out(main.calibration.predictions, at) for at in main.thresholds.at],
        pictures=pictures,
        wordings=wording.METRICS,
        versions=versions(),
        next_table=count(1).__next__,
        next_figure=count(1).__next__,
        **context,
    )
    return Report(html, pictures)
