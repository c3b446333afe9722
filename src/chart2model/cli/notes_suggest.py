"""`chart2model notes suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from chart2model.cli import notes_options as shared
from chart2model.errors import counted


def suggest(
    notes: shared.Notes,
    terms: Annotated[Path, Option(metavar="FILE", help="One term per line, or a table of concept and term.")],
    out: Annotated[Path, Option(metavar="FILE", help="The table of suggestions. Its extension picks the format.")],
    similar: Annotated[int, Option(min=0, help="The most phrases for a concept that are only alike in use.")] = 10,
    megabytes: Annotated[float, Option(help="How much of the notes to read, from the start.")] = 20,
    lexicon: shared.LexiconFile = None,
) -> None:
    """Suggest synonyms and misspellings of your terms, from your own notes."""
    from chart2model.tables.write import check_format, write_table
    from chart2model.text.sources import protect_inputs
    from chart2model.text.suggestions import suggest

    protect_inputs(out, notes, terms, lexicon)
    check_format(out)
    suggestions = suggest(notes, terms, similar=similar, megabytes=megabytes, lexicon=lexicon)
    write_table(suggestions, out)
    concepts = counted(suggestions["concept"].n_unique(), "concept")
    print(f"Wrote {counted(suggestions.height, 'suggestion')} for {concepts} to {out}, from up to {megabytes:g} MB.")
    print("Many will be related words and not synonyms. Add the right ones to your terms.")
