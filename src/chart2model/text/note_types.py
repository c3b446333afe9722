"""Gives each note to the tool that was made from the word lists for its type."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

from chart2model.text.lexicon import Lexicon
from chart2model.text.note import Note

Tool = TypeVar("Tool")
Result = TypeVar("Result")


class ByNoteType(Generic[Tool]):
    def __init__(self, make: Callable[..., Tool], lexicon: Lexicon, *arguments: Hashable) -> None:
        self.tools: dict[str | None, Tool] = _tools(make, lexicon, *arguments)

    def groups(self, notes: Sequence[Note]) -> list[tuple[Tool, list[int]]]:
        """Each tool with the positions of its notes."""
        rows: dict[str | None, list[int]] = {}
        for row, note in enumerate(notes):
            kind = note.note_type and note.note_type.casefold()
            rows.setdefault(kind if kind in self.tools else None, []).append(row)
        return [(self.tools[kind], own) for kind, own in (rows or {None: []}).items()]

    def each(self, notes: Sequence[Note], work: Callable[[Tool, list[Note]], Iterable[Result]]) -> list[Result]:
        """`work` gives a result for each of its notes. They come back in the order of all the notes."""
        results: dict[int, Result] = {}
        for tool, rows in self.groups(notes):
            results |= zip(rows, work(tool, [notes[row] for row in rows]), strict=True)
        return [results[row] for row in range(len(notes))]


@lru_cache(8)  # making them takes longer than reading a hundred notes
def _tools(make: Callable[..., Any], lexicon: Lexicon, *arguments: Hashable) -> dict[str | None, Any]:
    return {kind: make(lexicon.for_note_type(kind), *arguments) for kind in (None, *lexicon.note_types)}
