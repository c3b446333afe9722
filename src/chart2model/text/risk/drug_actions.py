"""What a sentence says was done with each drug in it."""

import re
from collections.abc import Iterator

from chart2model.text.passage import Hit
from chart2model.text.risk.drug_names import Drug
from chart2model.text.risk.scene import Scene, Words

# Where a phrase is several of these, the first holds.
ACTIONS = (
    "allergy",
    "consider",
    "first_dose_ahead",
    "instead",
    "stop",
    "stopped",
    "past",
    "was_on",
    "switch",
    "switched",
)
ACTIONS += ("start", "started", "treated", "give", "continue")
PARTICIPLES = (
    "allergy",
    "consider",
    "first_dose_ahead",
    "stopped",
    "past",
    "switched",
    "started",
    "give",
    "continue",
    "stop",
    "start",
)
REACH = 7  # tokens from a verb to its drug
LIST_REACH = 16  # tokens from one drug of a list to the next
CLAUSE_END = re.compile(r";|\b(?:but|however|because|since|which|while|although|due to|given|as he|as she|so)\b")
LIST_LINK = re.compile(
    r"(?:,|\band\b|\bor\b|&|\+|/|\bplus\b|\bwith\b|\bas well as\b)\s*(?:(?:an?|the|his|her|also|low|high|dose|baby|oral|sublingual|sl|prn|\d\S*|mg|of)[ -]+)*$|^\W*$|\(\s*$"
)
SWITCH_LINK = re.compile(r"(?:\bto|\bwith|\bfor|\bby|-+>|→)\s+(?:\S+\s+){0,2}$")


def actions(scene: Scene, words: Words, drugs: list[Drug]) -> Iterator[tuple[Drug, str, Hit | None]]:
    """For the drugs of one sentence: each with its action, or "", and the word that gave it."""
    verbs = [(word, action) for word in words.of(drugs[0].hit.sentence) if (action := _action(word))]
    carried: tuple[str, Hit | None] = ("", None)
    taken: set[int] = set()
    results = []
    for index, drug in enumerate(drugs):
        hit, previous = drug.hit, drugs[index - 1].hit if index else None
        following = drugs[index + 1].hit if index + 1 < len(drugs) else None
        leading = [
            (word, action)
            for word, action in verbs
            if 0 < hit.first - word.last <= REACH + 1
            and (previous is None or word.first > previous.last)
            and word.first not in taken
            and not CLAUSE_END.search(scene.between(word, hit))
        ]
        link = scene.between(previous, hit) if previous else ""
        if leading:
            carried = _strongest(scene, leading, hit)
        elif not (
            previous
            and hit.first - previous.last <= LIST_REACH
            and LIST_LINK.search(link)
            and not CLAUSE_END.search(link)
        ):
            carried = ("", None)
        action, verb = carried
        if trailing := _trailing(scene, verbs, hit, following, action):
            verb, action = trailing
            taken.add(verb.first)
        results.append((drug, action, verb))
    yield from _switches(scene, _shared_backwards(scene, results))


def _action(word: Hit) -> str:
    return "" if "none" in word.kinds else next((action for action in ACTIONS if action in word.kinds), "")


def _strongest(scene: Scene, leading: list[tuple[Hit, str]], drug: Hit) -> tuple[str, Hit]:
    """The nearest verb, unless one in the same phrase overrules it: "consider adding", "started on IV"."""
    word, action = leading[-1]
    for earlier, its_action in reversed(leading[:-1]):
        if re.search(r"[,:]|\band\b", scene.between(earlier, word)):
            break
        is_weak = action in ("continue", "give") and scene.passage.text[word.start : word.end] in (
            "on",
            "taking",
            "using",
            "home",
            "iv",
            "intravenous",
        )
        if its_action in ("consider", "allergy", "past") or is_weak:
            word, action = earlier, its_action
    return action, word


def _trailing(
    scene: Scene, verbs: list[tuple[Hit, str]], drug: Hit, following: Hit | None, leading: str
) -> tuple[Hit, str] | None:
    """As in "Actos was stopped", where the verb does not lead on to another drug or thing."""
    text, found = scene.passage.text, None
    for word, action in verbs:
        if (
            not 0 < word.first - drug.last <= 2 * REACH
            or (following and word.first > following.first)
            or action not in PARTICIPLES
        ):
            continue
        link, rest = scene.between(drug, word), text[word.end : min(word.end + 25, scene.passage.ends[word.sentence])]
        passive = re.search(r"\b(?:was|were|been|is|are|be|being)\s+(?:\w+\s+)?$", link)
        if ";" in link or (
            following
            and following.first - word.last <= 3
            and not passive
            and action != "switched"
            and not re.search(r"[,;)]|\band\b", scene.between(word, following))
        ):
            break
        has_object = re.match(
            r"\s+(?!(?:on|in|at|for|by|due|because|after|since|last|today|now|this|to|and|as|with|from|per|when|until|prior|secondary|about|earlier|yesterday|tomorrow|rx|it|given|x|\w+ly)\b)[a-z]",
            rest,
        )
        if action in ("stop", "start", "continue", "consider") and not passive and has_object:
            continue
        if (
            action == "consider"
            and text[word.start : word.end] in ("may", "might", "could", "would", "possible", "discussed")
            and leading
        ):
            continue
        if action in ("continue", "give") and (leading or found or text[word.start : word.end] in ("on", "home")):
            if not (found and text[word.start : word.end].startswith("res")):
                continue
        if action in ("start", "started", "first_dose_ahead") and leading in ("consider", "stop", "start", "switch"):
            continue
        if (action in ("stop", "start") and word.hypothetical) or (
            re.match(r"\s+(?:if|for|when)\b", rest) and action == "stop"
        ):
            continue
        if word.negated and action in ("stop", "stopped"):
            continue
        found = (word, action)
    return found


Result = tuple[Drug, str, Hit | None]


def _shared_backwards(scene: Scene, results: list[Result]) -> list[Result]:
    """In "aspirin and Plavix were stopped" the verb is that of both."""
    for index in reversed(range(len(results) - 1)):
        (drug, action, _), (later, its_action, verb) = results[index], results[index + 1]
        if not action and verb and verb.first > later.hit.last and later.hit.first - drug.hit.last <= REACH:
            link = scene.between(drug.hit, later.hit)
            if LIST_LINK.search(link) and (
                "," not in link or re.search(r"\b(?:were|are|both|all)\b", scene.between(later.hit, verb)[-200:])
            ):
                results[index] = (drug, its_action, verb)
    return results


def _switches(scene: Scene, results: list[Result]) -> Iterator[Result]:
    """Turns a switch into a stop and a start, and a change of dose into neither."""
    text, arriving = scene.passage.text, ""
    for index, (drug, action, verb) in enumerate(results):
        following = results[index + 1][0].hit if index + 1 < len(results) else None
        leads_on = (
            following is not None
            and following.first - drug.hit.last < LIST_REACH
            and SWITCH_LINK.search(scene.between(drug.hit, following))
        )
        leaving, coming = ("stop", "start") if action == "switch" else ("stopped", "started")
        if arriving:
            action, arriving = arriving, ""
        elif action == "instead":
            action = "stop"
        elif action in ("switch", "switched") and verb:
            lead = text[verb.end : drug.hit.start]
            if verb.first < drug.hit.first and re.search(r"\bfrom\s+(?:\S+\s+){0,2}$", lead):
                action, arriving = leaving, coming if leads_on else ""
            elif verb.first < drug.hit.first and SWITCH_LINK.search(lead):
                action = coming
            elif leads_on:
                action, arriving = leaving, coming
            else:
                action = "continue"
        yield drug, action, verb
