"""What a sentence says was done with each drug in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from chart2model.text.passage import Hit
from chart2model.text.risk.drug_names import Drug
from chart2model.text.risk.scene import Scene, Words

# Where a phrase is several of these, the first holds.
ACTIONS = (
    *("allergy", "consider", "first_dose_ahead", "instead", "stop", "stopped", "lapsed", "past", "was_on"),
    *("switch", "switched", "start", "started", "treated", "give", "adjust", "continue"),
)
NEVER_LEAD, NEVER_FOLLOW = ("lapsed",), ("instead", "was_on", "switch", "treated")
REACH = 7  # tokens from a verb to its drug
LIST_REACH = 16  # tokens from one drug of a list to the next
CLAUSE_END = re.compile(r";|\b(?:but|however|because|since|which|while|although|due to|given|as s?he|so)\b")
MODIFIERS = r"(?:(?:an?|the|his|her|also|low|high|dose|baby|oral|sublingual|sl|prn|\d\S*|mg|of)[ -]+)*$"
LIST_LINK = re.compile(rf"(?:[,&+/]|\b(?:and|or|plus|with|as well as)\b)\s*{MODIFIERS}|^\W*$|\(\s*$")
SWITCH_LINK = re.compile(r"(?:\bto|\bwith|\bfor|\bby|-+>|→)\s+(?:[a-z-]+\s+){0,3}$")
OFF_LINK = re.compile(r"\s*(?:of\s+)?(?:(?:his|her|the|all|both|on)\s+)?")
PASSIVE = re.compile(r"\b(?:was|were|been|is|are|be|being)\s+(?:\w+\s+)?$")
OBJECT = re.compile(
    r"\s+(?!(?:on|in|at|for|by|due|because|after|since|last|today|now|this|to|and|as|with|from|per|when|until|prior"
    r"|secondary|about|earlier|yesterday|tomorrow|rx|it|given|x|here|d/t|\w+ly)\b)[a-z]"
)


class Action(NamedTuple):
    name: str = ""
    verb: Hit | None = None


def actions(scene: Scene, words: Words, drugs: list[Drug]) -> Iterator[Action]:
    """For the drugs of one sentence."""
    sentence = drugs[0].hit.sentence
    verbs, taken, found = _verbs(words, sentence), set[int](), []
    carried = heading = _heading(scene, words, sentence)
    for index, drug in enumerate(drugs):
        hit, previous = drug.hit, drugs[index - 1].hit if index else None
        leading = [
            (word, name)
            for word, name in verbs
            if max(hit.first - REACH - 2, previous.last if previous else -1) < word.last < hit.first
            and word.first not in taken
            and _leads_to(scene, word, name, hit)
        ]
        if leading:
            carried = _strongest(scene, leading)
        elif previous and not _in_one_list(scene, previous, hit, LIST_REACH):
            carried = heading
        trailing = _trailing(scene, verbs, hit, drugs[index + 1].hit if drugs[index + 1 :] else None, carried.name)
        if trailing.verb:
            taken.add(trailing.verb.first)
        found.append(trailing if trailing.verb else carried)
    _share_backwards(scene, drugs, found)
    return _switches(scene, drugs, found)


def _verbs(words: Words, sentence: int) -> list[tuple[Hit, str]]:
    named = ((word, next((name for name in ACTIONS if name in word.kinds), "")) for word in words.of(sentence))
    return [(word, name) for word, name in named if name and "none" not in word.kinds]


def _heading(scene: Scene, words: Words, sentence: int) -> Action:
    """The verb of a line such as "Stopped in hospital:", which holds for the list below it."""
    for word, name in _verbs(words, scene.passage.lead_ins[sentence]):
        if name in ("stop", "stopped", "start", "started", "consider", "allergy", "past"):
            return Action(name, word)
    return Action()


def _in_one_list(scene: Scene, left: Hit, right: Hit, reach: int) -> bool:
    link = scene.between(left, right) if right.first - left.last <= reach else ";"
    return bool(LIST_LINK.search(link)) and not CLAUSE_END.search(link)


def _leads_to(scene: Scene, word: Hit, name: str, drug: Hit) -> bool:
    link, written = scene.between(word, drug), scene.written(word)
    if written == "off":
        return OFF_LINK.fullmatch(link) is not None
    if written == "given" and re.match(r"[a-z ]+(?:,|\band\b)", link):  # "given her age, we chose ..."
        return False
    return name not in NEVER_LEAD and not CLAUSE_END.search(link)


def _strongest(scene: Scene, leading: list[tuple[Hit, str]]) -> Action:
    """The nearest verb, unless one in the same phrase overrules it: "consider adding", "started on IV"."""
    word, name = leading[-1]
    for earlier, its_name in reversed(leading[:-1]):
        if re.search(r"[,:]|\band\b", scene.between(earlier, word)):
            break
        if "weak" in word.kinds or (its_name in ("consider", "allergy", "past") and name != "adjust"):
            word, name = earlier, its_name
    return Action(name, word)


def _trailing(scene: Scene, verbs: list[tuple[Hit, str]], drug: Hit, following: Hit | None, leading: str) -> Action:
    """As in "Actos was stopped", where the verb does not lead on to another drug or thing."""
    found = Action()
    for word, name in verbs:
        if not 0 < word.first - drug.last <= 2 * REACH or name in NEVER_FOLLOW:
            continue
        link = scene.between(drug, word)
        passive = PASSIVE.search(link) is not None
        if ";" in link or " but " in link or (following and word.first > following.first):
            break
        leads_on = (
            following
            and following.first - word.last <= 3
            and not re.search(r"[,;)]|\band\b", scene.between(word, following))
        )
        if (
            leads_on
            and (not passive or scene.written(word).endswith(" on") or scene.after(word, 4) == " on ")
            and name != "switched"
        ):
            break
        if _describes_drug(scene, word, name, passive, found.name or leading):
            found = Action(name, word)
    return found


def _describes_drug(scene: Scene, word: Hit, name: str, passive: bool, so_far: str) -> bool:
    rest = scene.after(word, 25)
    if word.negated and name in ("stop", "stopped", "continue", "adjust"):
        return False
    if (
        not passive
        and name in ("stop", "stopped", "start", "started", "continue", "adjust", "consider")
        and OBJECT.match(rest)
    ):
        return scene.written(word) == "would be" and not so_far
    if name == "switched":
        return so_far not in ("stop", "stopped", "past")
    if name == "consider":
        return not (so_far and "weak" in word.kinds)
    if name in ("continue", "adjust", "give"):
        return scene.written(word).startswith("res") or not (so_far or scene.written(word) in ("on", "home"))
    if name in ("start", "started", "first_dose_ahead"):
        return so_far not in ("consider", "stop", "start", "switch") and not word.hypothetical
    if name == "past":
        return so_far != "consider" and not re.match(
            r"\s*\d{4}\b(?<!19\d\d)(?<!20[1-9]\d)|\s*at\b", rest
        )  # "patch off 2000" is an hour
    return not (name == "stop" and (word.hypothetical or re.match(r"\s+(?:if|for|when|\d+ days)\b", rest)))


def _share_backwards(scene: Scene, drugs: list[Drug], found: list[Action]) -> None:
    """In "aspirin and Plavix were stopped" the verb is that of both."""
    for index in reversed(range(len(found) - 1)):
        hit, later, verb = drugs[index].hit, drugs[index + 1].hit, found[index + 1].verb
        if not found[index].name and verb and verb.first > later.last and _in_one_list(scene, hit, later, REACH):
            is_plural = re.search(r"\b(?:were|are|both|all)\b", scene.before(verb, 30))
            if is_plural or "," not in scene.between(hit, later):
                found[index] = found[index + 1]


def _switches(scene: Scene, drugs: list[Drug], found: list[Action]) -> Iterator[Action]:
    """Turns a switch into a stop and a start, and a change of dose into neither."""
    arriving = Action()
    for index, (name, verb) in enumerate(found):
        hit, following = drugs[index].hit, drugs[index + 1].hit if drugs[index + 1 :] else None
        if arriving.name or name not in ("switch", "switched") or not verb:
            yield arriving if arriving.name else found[index]
            arriving = Action()
            continue
        leaving, coming = (
            Action(each, verb) for each in (("stop", "start") if name == "switch" else ("stopped", "started"))
        )
        link = scene.between(hit, following) if following and following.first - hit.last < LIST_REACH else ";"
        leads_on = ";" not in link and SWITCH_LINK.search(link)
        lead = scene.between(verb, hit)[-60:]
        comes_from = re.search(r"\bfrom\s+(?:\S+\s+){0,2}$", lead)
        if SWITCH_LINK.search(lead) and not comes_from:
            yield coming
        elif comes_from or leads_on:
            arriving = coming if leads_on else Action()
            yield leaving
        else:
            yield Action("adjust", verb)
