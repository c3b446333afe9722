"""The questions that a reviewer answers, and the label that follows from the answers."""

import ast
import json
import keyword
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Literal

from pydantic import Field

from chart2model.errors import DataError, suggestion
from chart2model.records.cache import digest
from chart2model.records.section import Section

Choice = Literal["yes", "no", "cannot tell"]
CASE, NOT_A_CASE, CANNOT_TELL, UNREVIEWABLE = "case", "not a case", "cannot tell", "unreviewable"
CHOICES = {"yes": 2, "cannot tell": 1, "no": 0}  # in this order, "and" is the least and "or" the greatest
NAME = re.compile(r"[a-z][a-z0-9_]{0,25}")
RESERVED = {*keyword.kwlist, "at_least", "record_id", "patient_id", "index_date", "form_version", "reviewer"}
RESERVED |= {"difficult", "unreviewable", "comment", "text", "evidence", "chart_review_complete"}
MOST_ITEMS, MOST_QUOTES = 500, 200
LONGEST_QUOTE, LONGEST_COMMENT = 2000, 10_000


class Evidence(Section):
    item: str
    note_id: str
    start: int = Field(ge=0)  # in code points
    end: int = Field(ge=1)
    quote: str = Field(max_length=LONGEST_QUOTE)


class Answer(Section):
    items: dict[str, Choice] = Field(default_factory=dict, max_length=MOST_ITEMS)
    evidence: list[Evidence] = Field(default_factory=list, max_length=MOST_QUOTES)
    difficult: bool = False
    unreviewable: bool = False
    comment: str = Field(default="", max_length=LONGEST_COMMENT)


@dataclass(frozen=True)
class Item:
    name: str
    question: str
    guidance: str


@dataclass(frozen=True)
class Form:
    question: str
    guidance: str
    items: tuple[Item, ...]
    rule: str

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @cached_property
    def version(self) -> str:
        return "v" + digest(asdict(self))[:10]  # the letter keeps a spreadsheet from reading a number

    @property
    def wording(self) -> str:
        counted = re.sub(r"at_least\(\s*(\d+)\s*,\s*([^()]*)\)", r"at least \1 of (\2)", self.rule)
        return counted.replace("_", " ")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    @lru_cache(8)
    def from_json(text: str) -> "Form":
        parts = json.loads(text)
        return Form(**parts | {"items": tuple(Item(**item) for item in parts["items"])})

    def verdict(self, items: Mapping[str, str]) -> str:
        """An item that is unanswered, or cannot be told, leaves the label open only if it could turn it.

        >>> atlanta = Form("", "", tuple(Item(name, "", "") for name in "abc"), "at_least(2, a, b, c)")
        >>> atlanta.verdict({"a": "yes", "b": "yes"}), atlanta.verdict({"a": "yes", "b": "no", "c": "cannot tell"})
        ('case', 'cannot tell')
        """
        values = {name: CHOICES[items.get(name, CANNOT_TELL)] for name in self.names}
        try:
            return (NOT_A_CASE, CANNOT_TELL, CASE)[_truth(self._tree, values)]
        except (SyntaxError, RecursionError, MemoryError):
            raise _not_a_rule() from None

    @cached_property
    def _tree(self) -> ast.expr:
        return ast.parse(" ".join(self.rule.split()), mode="eval").body

    def label(self, answer: Answer) -> str:
        """Of a finished answer."""
        if unknown := {*answer.items, *(each.item for each in answer.evidence)} - {*self.names}:
            raise DataError(f"The form has no item {min(unknown)}.")
        if answer.unreviewable:
            return UNREVIEWABLE
        if missing := [name for name in self.names if name not in answer.items]:
            raise DataError(f"Answer every item, or mark the chart unreviewable. Still open: {', '.join(missing)}.")
        return self.verdict(answer.items)


def _truth(node: ast.expr, values: Mapping[str, int]) -> int:
    match node:
        case ast.Name(id=name) if name in values:
            return values[name]
        case ast.Name(id=name):
            raise ValueError(
                f'the rule names "{name}", which is not a criterion.{suggestion(name, values)}'.rstrip(".")
            )
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return 2 - _truth(operand, values)
        case ast.BoolOp(op=op, values=parts):
            return (min if isinstance(op, ast.And) else max)(_truth(part, values) for part in parts)
        case ast.Call(func=ast.Name(id="at_least"), args=[ast.Constant(value=int(count)), *parts], keywords=[]):
            if not 1 <= count <= len(parts):
                raise ValueError(f"at_least asks for {count} of {len(parts)} criteria")
            return sorted(_truth(part, values) for part in parts)[-count]
    raise _not_a_rule()


def _not_a_rule() -> ValueError:
    return ValueError('write the rule with the criteria’s names, "and", "or", "not", brackets and at_least(2, a, b, c)')
