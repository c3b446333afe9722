"""A gold standard from one labeller, or from the vote of several."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from chart2model.errors import counted
from chart2model.tables.read import Data
from chart2model.text.scoring.keys import CONTINUING, Key, expanded
from chart2model.text.scoring.labels import COLUMNS, Evidence, Labelling, read_labellings


@dataclass
class Gold(Labelling):
    """Its "continuing" tags are expanded to their three times."""

    continuing: set[tuple[str, Key]] = field(default_factory=set)  # by note, those that were written so

    def to_frame(self) -> pl.DataFrame:
        """A table of labels. A note with no tags keeps a row, with only its ids."""
        rows = [
            (note_id, *key, self.patients.get(note_id))
            for note_id, tags in self.notes.items()
            for key in tags or [(None, None, None)]
        ]
        return pl.DataFrame(rows, dict.fromkeys((*COLUMNS, "patient_id"), pl.String), orient="row")


def read_gold(*sources: Data) -> Gold:
    """Keeps each tag that more than half of its note's labellers gave. Sources may cover different notes."""
    return majority([labelling for source in sources for labelling in read_labellings(source)])


def majority(labellers: Sequence[Labelling]) -> Gold:
    gold = Gold("gold")
    ballots: dict[str, list[dict[Key, Evidence | None]]] = defaultdict(list)
    for labeller in labellers:
        gold.patients |= labeller.patients
        gold.notices += labeller.notices
        for note_id, tags in labeller.notes.items():
            gold.continuing.update((note_id, key) for key in tags if key[2] == CONTINUING)
            ballots[note_id].append({each: evidence for key, evidence in tags.items() for each in expanded(key)})
    outvoted = tied = 0
    for note_id, cast in ballots.items():
        if len(cast) == 1:
            gold.notes[note_id] = cast[0]
            continue
        votes = Counter(key for ballot in cast for key in ballot)
        gold.notes[note_id] = {
            key: next(filter(None, (ballot.get(key) for ballot in cast)), None)
            for key, count in votes.items()
            if 2 * count > len(cast)
        }
        outvoted += len(votes) - len(gold.notes[note_id])
        tied += sum(2 * count == len(cast) for count in votes.values())
    if voted := sum(len(cast) > 1 for cast in ballots.values()):
        gold.notices.append(
            f"The gold of {counted(voted, 'note')} is the vote of several labellers. "
            f"It leaves out {counted(outvoted, 'tag')} with no majority, {tied:,} of them tied."
        )
    return gold
