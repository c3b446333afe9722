"""What is said outright about a drug overrules a list, or a passing mention of it elsewhere in the note."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from chart2model.text.risk.scene import CLINIC, DECIDING_SECTIONS, DISCHARGE
from chart2model.text.risk.tags import AFTER, ALWAYS, BEFORE, DURING, Candidate

TAKING = ("listed", "mentioned", "continued", "started earlier")
DISCHARGE_LIST = "discharge_medications"
NEVER = -1


@dataclass
class Story:
    """What a note says of one drug, or of a whole category."""

    rules: set[str] = field(default_factory=set)
    last_stop: int = NEVER  # offsets
    last_continued: int = NEVER
    first_new: int = NEVER
    first_doubt: int = NEVER
    taken_before: bool = False  # by some word ahead of `first_new`, or by a list
    goes_home: bool = False

    def add(self, mention: Candidate) -> None:
        rule = mention.rule
        self.rules.add(rule)
        if rule in ("stopped now", "stopped earlier", "replaced"):
            self.last_stop = mention.start
        elif rule in ("started now", "given now") and self.first_new == NEVER:
            self.first_new = mention.start
        elif rule == "considered" and self.first_doubt == NEVER:
            self.first_doubt = mention.start
        elif rule == "continued" and mention.section in DECIDING_SECTIONS:
            self.last_continued = mention.start
        if rule in TAKING and mention.section != DISCHARGE_LIST:
            told = self.first_new == NEVER and (
                rule != "mentioned" or mention.section not in (*DECIDING_SECTIONS, "procedure")
            )
            self.taken_before |= told or rule == "listed"
        self.goes_home |= mention.section == DISCHARGE_LIST and rule == "listed"


def reconciled(mentions: Iterable[Candidate], setting: str) -> list[Candidate]:
    found = list(mentions)
    has_discharge_list = setting == DISCHARGE and any(each.section == DISCHARGE_LIST for each in found)
    stories: dict[tuple[str, str | None], Story] = {(each.indicator, each.drug): Story() for each in found}
    generics: dict[str, list[str | None]] = {}
    for category, drug in stories:
        generics.setdefault(category, []).append(drug)
    for each in found:
        # What is said of a class holds for its drugs, and the other way round.
        for drug in generics[each.indicator]:
            if drug == each.drug or None in (drug, each.drug):
                stories[each.indicator, drug].add(each)
    for each in found:
        story = stories[each.indicator, each.drug]
        if each.rule == "planned" and story.taken_before:
            each.times = ALWAYS
        elif each.rule == "replaced" and story.taken_before:
            each.times = BEFORE | DURING
        elif each.rule in TAKING:
            each.times = _times(each, story, setting, has_discharge_list)
    return found


def _times(mention: Candidate, story: Story, setting: str, has_discharge_list: bool) -> int:
    rule, rules = mention.rule, story.rules
    deciding = mention.section in DECIDING_SECTIONS
    if setting == DISCHARGE and mention.section == DISCHARGE_LIST:
        is_new = "started now" in rules and not story.taken_before and "given earlier" not in rules
        return AFTER if is_new else mention.times
    if has_discharge_list and not story.goes_home and not deciding:
        return BEFORE if rule != "mentioned" or rules.isdisjoint(("considered", "allergy", "negated")) else 0
    if story.last_stop > story.last_continued:
        if rules & {"stopped now", "replaced"}:
            return BEFORE | DURING
        # A clinic's list is more up to date than its history.
        if rule == "mentioned" or (story.last_stop > mention.start and (rule != "listed" or setting != CLINIC)):
            return BEFORE
    if story.first_new != NEVER and not story.taken_before:
        goes_on = deciding or rule == "continued"
        return AFTER if goes_on and mention.start > story.first_new else 0
    if rule == "mentioned" and "started now" in rules and mention.drug is None:
        return 0
    doubted = rules & {"allergy", "negated"} or (
        "considered" in rules and (deciding or story.first_doubt < mention.start)
    )
    return 0 if rule == "mentioned" and doubted else mention.times
