"""The page for a study's plan."""

from pathlib import Path

from matplotlib.figure import Figure

from chart2model.errors import UserError
from chart2model.planning.fitness import Plan
from chart2model.planning.objections import HIGH
from chart2model.planning.survey import NEAR
from chart2model.report.canvas import COLOURS, MAIN, MUTED, RULE, house_style, panels, place_label
from chart2model.report.pages import render_page
from chart2model.tables.files import write_files

# Carrell and others (2024) say only in which quarter each lies: clinical complexity, then data complexity.
EXAMPLES = {
    "Diabetes": (0.15, 0.08),
    "Acute pancreatitis": (0.82, 0.08),
    "Opioid overdose": (0.17, 0.92),
    "Anaphylaxis": (0.85, 0.92),
}


def write_plan(plan: Plan, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The plan is a web page. End {path.name} in .html, or use --json.")
    write_files({path: plan_page(plan).encode()})


def plan_page(plan: Plan) -> str:
    with house_style():
        return render_page("planning.html", {"complexity": _complexity(plan)}, False, plan=plan, near=NEAR).html


def _complexity(plan: Plan) -> Figure:
    figure, (axes,) = panels(size=(4.4, 3.9))
    low, high = -0.06, 1.06
    axes.fill_between([HIGH, high], HIGH, high, color=COLOURS[1], alpha=0.12, linewidth=0)
    for draw in (axes.axvline, axes.axhline):
        draw(HIGH, color=RULE, linewidth=0.8)
    for name, place in EXAMPLES.items():
        axes.text(*place, name, color=MUTED, ha="center", va="center", fontsize=8, style="italic")
    clinical, data = plan.complexity.values()
    if clinical is not None and data is not None:
        axes.plot(clinical, data, "o", color=MAIN, markersize=10)
        side = -1 if clinical > 0.7 else 1
        axes.text(
            clinical + 0.04 * side,
            data,
            "This study",
            color=MAIN,
            weight="bold",
            va="center",
            ha="left" if side > 0 else "right",
        )
    axes.set(xlim=(low, high), ylim=(low, high))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0, 1], ["low", "high"])
    place_label(axes, "x", "Clinical complexity")
    place_label(axes, "y", "Data complexity", 0.3)
    return figure
