"""The sections that answer further questions."""

from collections.abc import Callable, Iterable
from typing import Any

from chart2model.metrics.assessment import Topic
from chart2model.report.sections import Section
from chart2model.report.topics import categories, decisions, groups, monitoring

WRITERS: dict[str, Callable[[Any], Section]] = {
    "threshold": decisions.decision,
    "prediction_powered": decisions.unreviewed,
    "at_prevalence": decisions.elsewhere,
    "partial_auc": decisions.partial_area,
    "risk_groups": categories.risk_bands,
    "against": categories.rivalry,
    "later_study": decisions.later,
    "subgroups": groups.subgroups,
    "sites": groups.sites,
    "held_back": groups.held_back,
    "case_mix": groups.case_mix,
    "over_time": monitoring.over_time,
    "providers": monitoring.providers,
}


def sections_for(topics: Iterable[Topic]) -> list[Section]:
    return [WRITERS[topic.key](topic) for topic in sorted(topics, key=lambda topic: list(WRITERS).index(topic.key))]
