"""Sections on categories of risk, and on two sets of risks."""

from itertools import pairwise

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.metrics.disclosure import hidden_rows
from chart2model.report.sections import HIDDEN, Grid, Plot, Section
from chart2model.report.topics.drawing import drawn
from chart2model.report.wording import as_percent, percent
from chart2model.validation.topics.categories import RiskBands, Rivalry

NRI_TITLES = {"nri_cases": "With the event", "nri_non_cases": "Without the event", "nri_categorical": "Categorical NRI"}


def _bands(edges: Floats) -> list[str]:
    return [f"{percent(low)} to {'<' * bool(high < 1)}{percent(high)}" for low, high in pairwise(edges)]


def risk_bands(topic: RiskBands) -> Section:
    def cells(row: int) -> list[str]:
        if topic.hidden[row] or not topic.counts[row].any():
            return [HIDDEN if topic.hidden[row] else "0"]
        shares = (as_percent(topic.curves[name][row]) for name in ("observed", "share_of_patients", "share_of_events"))
        return [f"{topic.counts[row].sum():,}", f"{100 * topic.predicted[row]:.1f}", *shares]

    headings = ["Risk", "Rows", "Predicted, %", "Observed, %", "Of patients, %", "Of events, %"]
    rows = [[name, *cells(row)] for row, name in enumerate(_bands(topic.edges))]
    return Section("Risk groups", grids=[Grid("Patients by predicted risk (95% CI)", headings, rows)])


def rivalry(topic: Rivalry) -> Section:
    caption = "Relative utility is the share of perfect prediction’s gain that is achieved, over treating all or none."
    plots = [Plot("decision-curves", "Both decision curves", caption, drawn("two_decision_curves", topic))]
    grids, moves = [], topic.moves
    if moves:
        names = _bands(np.array([0, *moves.cuts, 1]))
        for outcome, who in ((1, "with"), (0, "without")):
            hidden = hidden_rows(moves.rows[outcome].astype(np.intp).reshape(-1, 1)).reshape(len(names), -1)
            shown = np.where(
                hidden, HIDDEN, [[f"{count:,.0f}" for count in row] for row in moves.tables[outcome]]
            ).tolist()
            title = f"Patients {who} the event: by {topic.name} down, and by these risks across"
            grids.append(Grid(title, ["", *names], [[name, *row] for name, row in zip(names, shown, strict=True)]))
        rows = [[title, f"{moves.metrics[name]:.3f}"] for name, title in NRI_TITLES.items()]
        grids.append(Grid("Net share moved the right way", ["", "Estimate (95% CI)"], rows))
    note = "The NRI adds two shares with different denominators, so it is not a share of all patients." if moves else ""
    return Section(f"Against {topic.name}", grids=grids, plots=plots, note=note)
