"""Sections on observed against expected events."""

import numpy as np

from chart2model.fitting.arrays import Bools
from chart2model.metrics.ratios import Ratios
from chart2model.report.sections import HIDDEN, Grid, Plot, Section
from chart2model.report.topics.drawing import drawn
from chart2model.validation.topics.monitoring import OverTime, Providers

SIGNALS = {2: "above 99.8%", 1: "above 95%", 0: "", -1: "below 95%", -2: "below 99.8%"}
HEADINGS = ("Observed", "Expected", "Ratio (95% CI)")
MOST_LISTED = 100


def _rows(ratios: Ratios, hidden: Bools) -> list[list[str]]:
    each = zip(ratios.names, ratios.observed, ratios.expected, ratios.ratios, hidden, strict=True)
    return [
        [name, HIDDEN, "", ""] if is_hidden else [name, f"{observed:,.0f}", f"{expected:,.1f}", f"{ratio:.2f}"]
        for name, observed, expected, ratio, is_hidden in each
    ]


def providers(topic: Providers) -> Section:
    hidden, signals, count = topic.hidden, topic.signals, len(topic.signals)
    rows = [
        [*row, SIGNALS[0 if is_hidden else signal]]
        for row, signal, is_hidden in zip(_rows(topic.ratios, hidden), signals, hidden, strict=True)
    ]
    text = (
        f"Of {count:,} providers, {np.sum(signals == 2)} lie above the funnel’s 99.8% limit, "
        f"and {np.sum(signals == -2)} below it. "
        f"By chance, about {count / 20:.1f} would lie outside the 95% limits; {np.count_nonzero(signals)} do."
    )
    listed = rows if count <= MOST_LISTED else [row for row in rows if row[-1]]
    title = "Standardised outcome ratios" + " outside the limits" * (count > MOST_LISTED)
    plot = Plot(
        "funnel", "Funnel plot", "The limits are exact Poisson limits, at 95% and 99.8%.", drawn("funnel", topic)
    )
    note = "A ratio compares a provider with the model, not with another provider. "
    note += f"{hidden.sum()} with counts of 1 to 4, or that would reveal them, are hidden." * bool(hidden.any())
    return Section(
        "Providers", [text], [Grid(title, ["Provider", *HEADINGS, "Outside the limit"], listed)], [plot], note
    )


def over_time(topic: OverTime) -> Section:
    text = topic.worries or ["No run of periods strays from the predicted number of events by more than chance allows."]
    caption = "Observed over expected events, with 95% intervals. Any run that set off the alarm is shaded."
    plot = Plot("over-time", "Calibration over time", caption, drawn("over_time", topic))
    grid = Grid("Events by period", ["Period", *HEADINGS], _rows(topic.periods, topic.hidden))
    note = (
        "The alarm looks at every run of periods. For risks that are right throughout, "
        "it sounds in about 1 of 20 data sets."
    )
    return Section("Over time", text, [grid], [plot], note)
