"""Assembles the HTML reports. Each is one file that needs nothing else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from matplotlib.figure import Figure

from chart2model.metrics.assessment import Assessment, Summary, Topic
from chart2model.metrics.disclosure import shareable_groups, singles_out
from chart2model.metrics.evaluation import Evaluation, Performance
from chart2model.metrics.other_outcomes import GroupedPerformance
from chart2model.models.explanation import Explanation
from chart2model.models.model import Model
from chart2model.report import effect_plots, model_plots, performance_plots, verdict, wording
from chart2model.report.baseline import outcome_groups
from chart2model.report.canvas import Picture, export, house_style
from chart2model.report.findings import Findings
from chart2model.report.forest import Forest
from chart2model.report.provenance import versions
from chart2model.report.sections import Section
from chart2model.report.templating import templates_of
from chart2model.report.topics import sections_for
from chart2model.report.topics.decisions import verdict_sentences
from chart2model.report.topics.plots import by_threshold
from chart2model.report.topics.results import Result, page_for
from chart2model.tables.files import write_files
from chart2model.validation.topics.decisions import Decision

GROUPING_TITLES = {"c": "C: by deciles of risk", "h": "H: by fixed bands of risk"}
LABELS = {
    "bootstrap": "Corrected",
    "cross-validation": "Cross-validated",
    "split-sample": "Held out",
    "labels-unused": "Model",
}


@dataclass(frozen=True)
class Report:
    html: str
    pictures: dict[str, Picture]


def study_report(findings: Findings) -> Report:
    validation, apparent, explanation = findings.procedure.validation, findings.procedure.apparent, findings.explanation
    rows, effects, figures = findings.rows, explanation.effects, {}
    is_chance = rows.target.type != "continuous"
    with house_style():
        if effects:
            figures["effects"] = effect_plots.effects(effects[: effect_plots.MOST_PANELS], is_chance)
        if len(explanation.importance) > 1:
            shares = {rows.predictors[name].label or name: share for name, share in explanation.importance.items()}
            figures["importance"] = model_plots.importance(shares)
        if findings.instability:
            figures["stability"] = model_plots.stability(findings.instability, is_chance)
        context: dict[str, Any] = {
            "findings": findings,
            "topics": findings.topics,
            "forest_of": lambda own: Forest([contrast.value for contrast in own.contrasts]),
            "most_panels": effect_plots.MOST_PANELS,
            "outcome_groups": outcome_groups(rows),
        }
        return _render(
            "study.html", apparent, validation.performance, LABELS[validation.method], figures, True, **context
        )


def unlabelled_report(model: Model, explanation: Explanation, worries: list[str]) -> Report:
    with house_style():
        figures = {
            "effects": effect_plots.effects(explanation.effects),
            "importance": model_plots.importance(explanation.importance),
        }
        return render_page("unlabelled.html", figures, True, model=model, worries=worries, alarms=[])


@runtime_checkable
class Studied(Protocol):
    """What `run` returns, from the layer above."""

    @property
    def findings(self) -> Findings: ...


def write_report(result: Assessment | Result | Studied, path: str | Path, title: str | None = None) -> None:
    """Writes the HTML report for what `run`, `evaluate`, `validate`, `update`, `compare` and their like return."""
    write_files({Path(path): report_html(result, title).encode()})


def report_html(result: Assessment | Result | Studied, title: str | None = None) -> str:
    if isinstance(result, Studied):
        return study_report(replace(result.findings, title=title) if title else result.findings).html
    with house_style():
        if isinstance(result, Assessment):
            performance = result.performance
            summary = [verdict.who(result, result.outcome), *verdict.how_good(performance, "In these data")]
            summary += [
                each for topic in result.topics if isinstance(topic, Decision) for each in verdict_sentences(topic)
            ]
            context: dict[str, Any] = {
                "title": title or "Performance of predicted risks",
                "summary": summary,
                "topics": result.topics,
            }
            context["worries"] = verdict.worries(performance) + result.notes
            report = _render("evaluation.html", result, performance, "Model", {}, False, alarms=[], **context)
        else:
            page = page_for(result)
            report = render_page("result.html", {}, False, alarms=[], **vars(replace(page, title=title or page.title)))
    return report.html


def _curves(
    given: Evaluation, main: Performance, label: str, topics: Sequence[Topic]
) -> tuple[dict[str, Figure], dict[str, Any]]:
    """The figures for a risk, and what the page needs beside them."""
    apparent = None if main is given.performance else given.performance
    groups = {name: shareable_groups(given.predictions, test.groups) for name, test in given.hosmer_lemeshow.items()}
    figures = {
        "roc": performance_plots.roc(main, label, apparent),
        "calibration": performance_plots.calibration(main, label, apparent),
        "decision-curve": performance_plots.decision(main, label, apparent),
        "thresholds": by_threshold(
            main.curves, next((each.threshold for each in topics if isinstance(each, Decision)), None)
        ),
    }
    if groups:
        figures["precision-recall"] = performance_plots.precision_recall(main, label, apparent)
        titled = {GROUPING_TITLES[name]: each for name, each in groups.items()}
        figures["calibration-groups"] = performance_plots.grouped_calibration(titled)
    ranked = main.calibration.predictions if groups else given.predictions
    return figures, {
        "groups": groups,
        "grouping_titles": GROUPING_TITLES,
        "measures": main.thresholds.measures(given.beta),
        "hidden_thresholds": [
            singles_out(ranked, at) or singles_out(main.calibration.predictions, at) for at in main.thresholds.at
        ],
    }


def _render(
    template: str,
    given: Assessment,
    main: Summary,
    label: str,
    figures: Mapping[str, Figure],
    with_pdf: bool,
    topics: Sequence[Topic],
    **context: Any,
) -> Report:
    """`given` takes the predictions as they are. `main` is the performance to lead with, which may be the same."""
    if isinstance(given, Evaluation) and isinstance(main, Performance):
        curves, more = _curves(given, main, label, topics)
        figures, context = {**figures, **curves}, context | more
    else:
        grouped = main if isinstance(main, GroupedPerformance) else given.performance
        assert isinstance(grouped, GroupedPerformance)
        figures = {**figures, "calibration-groups": model_plots.grouped(grouped.groups, "rmse" not in main.metrics)}
    apparent = None if main is given.performance else given.performance
    context |= {"given": given, "main": main, "apparent": apparent, "label": label}
    return render_page(
        template, figures, with_pdf, sections_for(topics), wordings=wording.wordings_for(given), **context
    )


def render_page(
    template: str, figures: Mapping[str, Figure], with_pdf: bool, sections: Sequence[Section] = (), **context: Any
) -> Report:
    figures = {**figures, **{plot.name: plot.draw() for section in sections for plot in section.plots}}
    pictures = {name: export(figure, with_pdf) for name, figure in figures.items()}
    environment = templates_of("chart2model.report")
    environment.filters |= {
        "show": lambda value, spec: format(value, spec).replace("-", "−") if spec[-1] == "f" else format(value, spec),
        "minus": lambda text: re.sub(r"(?<![\w%])-(?=\d)", "−", text),
        "as_percent": wording.as_percent,
        "as_ratio": wording.as_ratio,
        "percent": wording.percent,
        "p_value": wording.p_value,
    }
    html = environment.get_template(template).render(
        pictures=pictures,
        sections=sections,
        versions=versions(),
        next_table=count(1).__next__,
        next_figure=count(1).__next__,
        **context,
    )
    return Report(html, pictures)
