"""Options of the commands that can read records."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

RECORDS = "Records"

CohortFile = Annotated[
    Path | None,
    Option("--cohort", metavar="FILE", help="A table of patient_id and index_date.", rich_help_panel=RECORDS),
]
TailoringFile = Annotated[
    Path | None,
    Option(
        "--tailoring", metavar="FILE", help="This site's own codes, terms and column names.", rich_help_panel=RECORDS
    ),
]
EngineName = Annotated[
    Literal["local", "spark"], Option("--engine", help="Where the shards are worked on.", rich_help_panel=RECORDS)
]
