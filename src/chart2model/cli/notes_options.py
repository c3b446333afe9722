"""Options that the commands on notes share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chart2model.tables import settings

# Not a Path, which would mangle a database's address and then show its password in an error.
Notes = Annotated[
    str, Argument(metavar="NOTES", help="A table with note_id and text, a folder of .txt or i2b2 .xml, or records.")
]
TableOut = Annotated[Path, Option("--out", metavar="FILE", help="The table to write. Its extension picks the format.")]
LexiconFile = Annotated[Path | None, Option("--lexicon", metavar="FILE", help="Your changes to the word lists.")]
Workers = Annotated[int | None, Option(min=1, help="Cores to use. They change the speed, never the results.")]
DateOrder = Annotated[settings.DateOrder | None, Option(help="How to read 03/04/2024, where nothing else tells.")]
