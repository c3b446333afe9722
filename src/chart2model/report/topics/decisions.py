"""Sections on calling patients positive."""

from chart2model.metrics.metric import Metric
from chart2model.metrics.misclassification import Consequences
from chart2model.report.sections import Grid, Section
from chart2model.report.wording import as_percent, percent
from chart2model.validation.topics.decisions import Decision, Elsewhere, Later, PartialArea, Unreviewed

TITLES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "flagged": "Share flagged",
    "c_statistic": "C-statistic",
}
RATES = ("sensitivity", "specificity", "ppv", "npv")


def known(metric: Metric) -> str:
    return "unknown" if metric.estimate != metric.estimate else f"{metric:.3f}"


def title_of(topic: Decision, name: str) -> str:
    return TITLES[name] + " among candidates" * (topic.among_candidates and name == "sensitivity")


def verdict_sentences(topic: Decision) -> list[str]:
    """For the top of a report."""
    found = []
    if "ppv" in topic.measures:
        among = " among candidates" * topic.among_candidates
        by_rule = "By the rule, with the undetermined taken as not met"
        where = by_rule if topic.threshold is None else f"At a threshold of {topic.threshold:.3g}"
        found.append(
            f"{where}, the PPV is {known(topic.measures['ppv'])} and the "
            f"sensitivity{among} is {known(topic.measures['sensitivity'])}."
        )
    for name, verdict in topic.verdicts.items():
        title = TITLES[name] if TITLES[name].isupper() else TITLES[name].lower()
        found.append(
            f"The need for a {title} of {topic.needs[name]:.2f} "
            + ("cannot be judged." if verdict == "unknown" else f"is {verdict}.")
        )
    return found


def decision(topic: Decision) -> Section:
    choice, paragraphs = topic.choice, verdict_sentences(topic)
    if choice:
        paragraphs.append(
            f"The goal was {choice.goal}. "
            f"The threshold leaves {percent(choice.cut.below)} of patients below it. Each fold "
            "of the rows was classified at the threshold that the other folds chose, "
            "so the estimates include the choosing."
        )
    rows = [
        [title_of(topic, name), known(metric)]
        + ([known(choice.apparent[name]).partition(" (")[0] if name in choice.apparent else ""] if choice else [])
        + ([f"{topic.needs[name]:.2f}", topic.verdicts[name]] if name in topic.needs else [])
        for name, metric in topic.measures.items()
    ]
    headings = [
        "Measure",
        "Estimate (95% CI)",
        *["On the rows that chose"] * bool(choice),
        *["Needed", "Verdict"] * bool(topic.needs),
    ]
    note = "A need is surely met, or missed, only where the whole interval says so. " * bool(topic.needs)
    note += "Cases outside the entry rule were not sampled, so they are not counted as missed." * topic.among_candidates
    return Section("Threshold", paragraphs, [Grid("Performance at the threshold", headings, rows)], note=note)


def unreviewed(topic: Unreviewed) -> Section:
    text = (
        f"With the risks of {topic.patients:,} unreviewed patients, "
        f"the prevalence is {as_percent(topic.prevalence)} per cent. "
        f"The charts alone give {as_percent(topic.charts_alone)}."
    )
    rows = [[percent(at), *(as_percent(own[name]) for name in RATES)] for at, own in topic.by_threshold.items()]
    grid = Grid("Prediction-powered estimates, % (95% CI)", ["Threshold", *map(TITLES.__getitem__, RATES)], rows)
    note = (
        "These hold if the charts were drawn at random, with the weights given, and the risks were not fitted to them."
    )
    return Section("Using the unreviewed patients", [text], [grid], note=note)


def elsewhere(topic: Elsewhere) -> Section:
    rows = [
        [
            percent(prevalence),
            percent(curves["ppv"].at[row]),
            as_percent(curves["ppv"][row]),
            as_percent(curves["npv"][row]),
        ]
        for prevalence, curves in topic.values.items()
        for row in topic.shown
    ]
    grid = Grid("Predictive values, % (95% CI)", ["Prevalence", "Threshold", "PPV", "NPV"], rows)
    return Section(
        "At another prevalence", grids=[grid], note="These hold if sensitivity and specificity stay the same there."
    )


def partial_area(topic: PartialArea) -> Section:
    text = (
        f"Where specificity is at least {percent(topic.least_specificity)}, "
        f"the area under the ROC curve is {topic.area:.4f}. "
        f"That is a mean sensitivity of {topic.mean_sensitivity:.3f}."
    )
    return Section("Partial AUC", [text])


def later(topic: Later) -> Section:
    study = topic.study
    outcomes: dict[str, Consequences] = {
        "The true outcome": topic.perfect,
        **{f"Risk ≥ {percent(at)}": each for at, each in topic.by_threshold.items()},
        "The risk itself": topic.by_risk,
    }

    def cell(each: Consequences, name: str, spec: str) -> str:
        return format(Metric(each.formula[name].estimate) if each is topic.perfect else each.formula[name], spec)

    specs = {"risk_ratio": ".2f", "odds_ratio": ".2f", "risk_difference": ".3f"}
    seen = [[name, *(cell(each, *pair) for pair in specs.items())] for name, each in outcomes.items()]
    power = [
        [
            name,
            cell(each, "power", ".2f"),
            f"{each.simulated['power']:.2f}",
            format(Metric(each.formula["risk_ratio_variance"].estimate), ".4f"),
            format(Metric(each.simulated["risk_ratio_variance"]), ".4f"),
            cell(each, "size_factor", ".1f"),
        ]
        for name, each in outcomes.items()
    ]
    text = (
        f"The planned study has {study.patients:,} patients, {percent(study.exposed)} of them exposed. "
        "The true risk of the "
        f"unexposed is {percent(study.risk)}, and the true risk ratio is {study.risk_ratio:g}. "
        "Each row uses another outcome."
    )
    grids = [
        Grid(
            "The effects that it would see (95% CI)", ["Outcome", "Risk ratio", "Odds ratio", "Risk difference"], seen
        ),
        Grid(
            "Its precision",
            ["Outcome", "Power", "Simulated", "Variance of log RR", "Simulated", "Times the patients for equal power"],
            power,
        ),
    ]
    note = (
        "Intervals carry the uncertainty of this validation. If errors differ by exposure, the bias can go either way."
    )
    return Section("The later study", [text], grids, note=note)
