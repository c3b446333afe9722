"""The conditions of a rule algorithm, such as `lipase_peak >= 3`."""

import re
from typing import NamedTuple

THRESHOLD_KEYS = {">=": "at_least", ">": "above", "<=": "at_most", "<": "below"}
LONGEST_CONDITION = 300
SPELLINGS = {"≥": ">=", "≤": "<=", "==": "="}


class Condition(NamedTuple):
    name: str
    sign: str = ""  # with none, the condition is that the column is above 0, or yes
    operand: str = ""


def parse_condition(text: str) -> Condition:
    """
    >>> parse_condition("lipase peak>=3"), parse_condition("sex == 'female'")
    (Condition(name='lipase peak', sign='>=', operand='3'), Condition(name='sex', sign='=', operand='female'))
    """
    if len(text) > LONGEST_CONDITION:
        raise ValueError(f"a condition is over the limit of {LONGEST_CONDITION} characters. Write each one apart")
    found = re.fullmatch(r"\s*+([^<>=!≥≤]+?)\s*(?:(>=|<=|!=|==|[<>=≥≤])\s*['\"]?([^<>=!]+?)['\"]?\s*)?", text)
    sign = SPELLINGS.get(found[2], found[2] or "") if found else ""
    if found is None or (sign in THRESHOLD_KEYS and not re.fullmatch(r"[-+]?\d*\.?\d+", found[3])):
        raise ValueError(f'"{text}" is not a condition. Write a name alone, or as in "lipase >= 3" or "sex = female"')
    return Condition(found[1], sign, found[3] or "")
