"""What the commands print. Results go to standard output, and progress to standard error."""

import json
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chart2model.tables.files import refuse_to_overwrite

if TYPE_CHECKING:
    from chart2model.metrics.assessment import Assessment
    from chart2model.metrics.evaluation import Evaluation
    from chart2model.report.sections import Section
    from chart2model.report.topics.results import Result
    from chart2model.study.results import Results
    from chart2model.validation.workers import Progress

SECONDS_BETWEEN_LINES = 2


@contextmanager
def progress() -> Iterator["Progress"]:
    """A bar on a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading and fitting", total=None)
        yield lambda what, done, total: bar.update(task, description=escape(what), completed=done, total=total)


def _progress_lines() -> "Progress":
    last = time.monotonic()

    def line(what: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            print(f"{what}: {done} of {total}", file=sys.stderr, flush=True)
            last = time.monotonic()

    return line


def as_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False))


def study(results: "Results", out: Path) -> None:
    findings = results.findings
    print(findings.title, textwrap.fill(" ".join(findings.summary), 100), "", sep="\n\n", end="")
    bullets(findings.alarms + findings.worries)
    print(f"\nOpen {out / 'report.html'}. The model is {out / 'model.json'}.")


def unlabelled(results: dict[str, Any], in_json: bool, out: Path) -> None:
    if in_json:
        as_json(results)
        return
    bullets(results["warnings"])
    print(f"\nOpen {out / 'report.html'}. The risks are in {out / 'patients' / 'predictions.csv'}.")


def evaluation(result: "Assessment", in_json: bool, report: Path | None, title: str, inputs: Sequence[object]) -> None:
    from chart2model.metrics.evaluation import Evaluation
    from chart2model.report.topics import sections_for
    from chart2model.report.verdict import who
    from chart2model.report.wording import wordings_for

    if report:
        from chart2model.report.pages import write_report

        refuse_to_overwrite(report, *inputs)
        write_report(result, report, title)
    if in_json:
        as_json(result.to_dict())
        return
    if result.notes:  # first, since a feature that found nothing changes how the figures are read
        bullets(result.notes)
        print()
    print(textwrap.fill(f"{who(result, result.outcome)} Estimates, with 95% intervals:", 100), end="\n\n")
    for name, wording in wordings_for(result).items():
        if name in result.metrics:
            print(f"{wording.title:<27}{result.metrics[name]:,.{wording.digits}f}")
    if isinstance(result, Evaluation):
        _at_thresholds(result)
    sections(sections_for(result.topics))
    if report:
        print(f"\nOpen {report}.")


def result(
    found: "Result",
    document: Callable[[], dict[str, Any]],
    in_json: bool,
    report: Path | None,
    inputs: Sequence[object],
    closing: str = "",
) -> None:
    from chart2model.report.topics.results import page_for

    if report:
        from chart2model.report.pages import write_report

        refuse_to_overwrite(report, *inputs)
        write_report(found, report)
    if in_json:
        as_json(document())
        return
    page = page_for(found, shareable=False)
    print(textwrap.fill(" ".join(page.summary) or page.title, 100))
    sections(page.sections)
    print()
    bullets(page.worries)
    print(" ".join(filter(None, [closing, f"Open {report}." if report else ""])))


def sections(every: Iterable["Section"]) -> None:
    for section in every:
        print(f"\n{section.heading}\n{'-' * len(section.heading)}")
        if section.paragraphs:
            print(textwrap.fill(" ".join(section.paragraphs), 100))
        for grid in section.grids:
            rows = [["".join(filter(str.isprintable, cell)) for cell in row] for row in (grid.headings, *grid.filled)]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            print(f"\n{grid.title}", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), sep="\n")


def _at_thresholds(result: "Evaluation") -> None:
    from chart2model.report.wording import as_percent, p_value, percent

    for grouping, test in result.hosmer_lemeshow.items():
        if p_value(test.p):
            print(
                f"{'Hosmer-Lemeshow ' + grouping.upper():<27}{test.statistic:.2f} on {test.df} df, p {p_value(test.p)}"
            )
    thresholds = result.performance.thresholds
    print(f"\n{'At a threshold of':<19}" + "".join(f"{percent(at):<23}" for at in thresholds.at).rstrip())
    measures = thresholds.measures(result.beta)
    for name in ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f_beta", "net_benefit"):
        cells = (f"{as_percent(measures[name][index]):<23}" for index in range(len(thresholds.at)))
        print(f"{name + ', %':<19}" + "".join(cells).rstrip())


def bullets(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        print(textwrap.fill(sentence, 100, initial_indent="- ", subsequent_indent="  "))
