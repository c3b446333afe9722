"""The reasons to revise a study or give it up, and the ways out."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from chart2model.errors import counted
from chart2model.metrics.proportions import exact_proportion

if TYPE_CHECKING:
    from chart2model.planning.fitness import Plan

HIGH = 0.6  # on an axis of the complexity plot
DEMANDING = 0.9  # a PPV or sensitivity
WAYS_OUT = {
    "define": "Put the project off until a clear case definition has been found or written.",
    "substitute": "Study a comparable condition whose data are simpler.",
    "surrogate": "Aim at a surrogate, such as severe allergic reaction in place of anaphylaxis.",
    "restrict": "Keep to the care settings, sites or years whose data are most complete.",
    "objective": "Ask those who commissioned the study whether its objective or performance can change.",
    "size": "Add sites or years, accept wider intervals, or use fewer predictors.",
}
FOR_DATA = ("substitute", "surrogate", "restrict")


class Reason(NamedTuple):
    verdict: Literal["no-go", "revise"]
    text: str
    ways_out: tuple[str, ...] = ()


def objections_to(study: "Plan") -> list[Reason]:
    """The gravest first."""
    found = [*_about_size(study), *_about_complexity(study), *_about_the_plan(study)]
    return sorted(found, key=lambda reason: reason.verdict != "no-go")


def _about_size(study: "Plan") -> list[Reason]:
    found, needed, hours = [], study.charts["needed"], study.settings.hours_available
    if study.candidates is not None and study.candidates < needed:
        text = f"The study needs {needed:,} charts, and has {counted(study.candidates, 'candidate')}."
        found.append(
            Reason("no-go" if 2 * study.candidates < study.charts["evaluation"] else "revise", text, ("size",))
        )
    if hours and hours < study.hours:
        found.append(
            Reason("revise", f"Review takes about {study.hours:,} hours, and {hours:g} are available.", ("size",))
        )
    return found


def _about_complexity(study: "Plan") -> list[Reason]:
    plan, found = study.settings, []
    wanted = max(plan.ppv or 0, plan.sensitivity or 0)
    clinical, data = ((score or 0) >= HIGH for score in study.complexity.values())
    if clinical and data:
        text = "Clinical and data complexity are both high, which tends to mean much effort for modest accuracy."
        found.append(Reason("no-go" if wanted >= DEMANDING else "revise", text, ("objective", *FOR_DATA)))
    elif data and wanted >= DEMANDING:
        found.append(
            Reason("revise", f"Data complexity is high, and {wanted:.0%} is a lot to ask.", ("objective", *FOR_DATA))
        )
    if study.sources["no_consensus"].team == "high":
        found.append(Reason("revise", "There is no consensus on who is a case.", ("define",)))
    if (seen := plan.exploratory) and wanted > 1 - seen.unclear / seen.charts / 2:  # half may go either way
        surely = wanted > 1 - exact_proportion(seen.unclear, seen.charts).lower / 2
        text = f"With {seen.unclear} of {seen.charts} charts unclear, {wanted:.0%} is hard to show."
        found.append(Reason("no-go" if surely else "revise", text, ("define", "objective", "surrogate")))
    for source in study.sources.values():
        if (source.team, source.records) == ("low", "high"):
            text = f"{source.title} is rated low, but looks high. {source.evidence}"
            found.append(Reason("revise", text, ("restrict",)))
    for each in study.evidence.breaks if study.evidence else ():
        if "entry rule" in each["what"]:
            found.append(Reason("revise", f"In {each['year']}: {each['what']}", ("restrict",)))
    return found


def _about_the_plan(study: "Plan") -> list[Reason]:
    plan = study.settings
    found = [
        Reason(
            "no-go" if risk.severity == "fatal" else "revise",
            f"A {risk.severity} risk has no mitigation: {risk.risk}",
        )
        for risk in plan.risks
        if risk.severity != "minor" and not risk.mitigation.strip()
    ]
    stated = {
        "objective": plan.objective,
        "case_definition": plan.case_definition,
        "ppv or sensitivity": plan.ppv or plan.sensitivity,
    }
    if lacking := [name for name, value in stated.items() if not value]:
        found.append(Reason("revise", f"[plan] does not yet give: {', '.join(lacking)}."))
    if unrated := [name for name, source in study.sources.items() if source.points is None]:
        found.append(Reason("revise", f"[plan.complexity] does not yet rate: {', '.join(unrated)}."))
    return found
