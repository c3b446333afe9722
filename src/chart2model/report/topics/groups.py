"""Sections on subgroups, sites and case mix."""

from collections.abc import Iterable, Sequence

from chart2model.metrics.disclosure import is_small
from chart2model.metrics.metric import Metric
from chart2model.report.sections import HIDDEN, Grid, Plot, Section
from chart2model.report.topics.drawing import drawn
from chart2model.report.wording import percent
from chart2model.validation.topics.case_mix import NOTABLE, CaseMix
from chart2model.validation.topics.groups import AT_THRESHOLD, Group, HeldBack, Sites, Subgroups, hidden_groups

TITLES = {
    "c_statistic": "C-statistic",
    "c_harrell": "Harrell’s C",
    "rmse": "RMSE",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "observed_to_expected": "Observed / expected",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
}
METHODS = {
    "reml-hartung-knapp": "REML, with Hartung and Knapp’s interval",
    "reml": "REML",
    "dersimonian-laird": "DerSimonian and Laird’s method",
}
MOST_SHIFTS = 15
HIDING = "A group is hidden if it has, or would reveal, 1 to 4 patients with or without the event."


def _grid(
    title: str, heading: str, groups: Sequence[Group], hidden: Iterable[bool], at_threshold: bool = False
) -> Grid:
    every = dict.fromkeys(name for group in groups for name in group.metrics if (name in AT_THRESHOLD) == at_threshold)
    names = [name for name in every if name != "calibration_intercept" or "observed_to_expected" not in every]
    rows = [
        [group.name, HIDDEN]
        if is_hidden
        else [group.name, f"{group.n:,}", f"{group.counts[0]:,}" if any(each.counts[0] for each in groups) else ""]
        + [
            format(group.metrics.get(name, Metric(float("nan"))), ".3f" if name.startswith("c_") else ".2f")
            for name in names
        ]
        for group, is_hidden in zip(groups, hidden, strict=True)
    ]
    return Grid(title, [heading, "Rows", "Events", *(TITLES.get(name, name) for name in names)], rows)


def subgroups(topic: Subgroups) -> Section:
    grids = []
    for column, groups in topic.by_column.items():
        hidden = hidden_groups(groups)
        grids.append(_grid(f"By {column} (95% CI)", column, groups, hidden))
        if topic.threshold is not None:
            grids.append(
                _grid(f"By {column}, at a threshold of {percent(topic.threshold)}", column, groups, hidden, True)
            )
    return Section(
        "Subgroups",
        grids=grids,
        note=(
            "A group with a narrower range of risks has a lower c-statistic, even if the model is as good there. "
            f"{HIDING}"
        ),
    )


def sites(topic: Sites) -> Section:
    turn = "Each site in turn was left out, and predicted by a model developed on the others. " * topic.left_out_in_turn
    text = f"{turn}The {len(topic.groups)} sites were pooled with random effects, by {METHODS[topic.method]}."
    rows = [
        [
            TITLES[name],
            f"{each.mean:.3f}",
            "{:.3f} to {:.3f}".format(*each.new_site) if each.sites > 2 else "needs 3 sites",
            f"{each.i2:.0f}",
        ]
        for name, each in topic.pooled.items()
    ]
    grids = [
        Grid("Pooled performance", ["Metric", "Mean (95% CI)", "At a new site, 95%", "I², %"], rows),
        _grid("Each site (95% CI)", "Site", topic.groups, topic.hidden),
    ]
    caption = "The diamond is the mean, with its interval. The line through it is the range expected at a new site."
    titles = {name: TITLES[name] for name in topic.pooled if name != "calibration_intercept" or len(topic.pooled) < 4}
    plots = [Plot("sites", "Performance by site", caption, drawn("forest", topic, titles))] if titles else []
    heading = "Internal-external validation" if topic.left_out_in_turn else "Across sites"
    return Section(heading, [text], grids, plots, HIDING if topic.hidden.any() else "")


def held_back(topic: HeldBack) -> Section:
    hidden = [any(map(is_small, group.counts)) for group in topic.groups]
    text = (
        "The whole procedure was run again without these patients, and tested on them. The final model uses all rows."
    )
    return Section(
        "Temporal and geographic validation",
        [text],
        [_grid("Patients held back (95% CI)", "Tested on", topic.groups, hidden)],
    )


def case_mix(topic: CaseMix) -> Section:
    titles = {
        "mean_risk": "Mean predicted risk",
        "spread": "SD of the logit of risk",
        "expected_c": "C-statistic if the risks were right",
    }
    rows = [
        [title, f"{topic.developed[name]:g}" if name in topic.developed else "not known", f"{topic.here[name]:g}"]
        for name, title in titles.items()
        if name in topic.here
    ]
    grids = [Grid("Predicted risks", ["", "Development", "Here"], rows)] if rows else []
    if topic.shifts:
        shifts = [[name, f"{old:g}", f"{new:g}", f"{gap:+.2f}"] for name, old, new, gap in topic.shifts[:MOST_SHIFTS]]
        grids.append(
            Grid(
                "Means and shares, largest difference first",
                ["Predictor", "Development", "Here", "Standardised difference"],
                shifts,
            )
        )
    note = (
        "If the c-statistic here is close to the one that right risks would give, "
        "a change from development is due to the "
        f"case mix and not to the model. A standardised difference beyond {NOTABLE} is large."
    )
    return Section("Case mix", grids=grids, note=note)
