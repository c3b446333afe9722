"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chart2model.errors import UserError
from chart2model.tables.settings import Decimal, Limits

DESIGN, READING, TIME = "How the rows were sampled", "Reading the table", "Time to event"


def _report_file(path: Path | None) -> Path | None:
    """An input may lie inside a folder that was named, where its own name would not show."""
    if path and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} is not a report, and would be overwritten. Choose a name that ends in .html.")
    return path


DataFile = Annotated[
    Path, Argument(metavar="DATA", help="A table: CSV, TSV, Parquet, JSON Lines, Excel, SAS, Stata or SPSS.")
]
DataOrRecords = Annotated[Path, Argument(metavar="DATA", help="A table, or records.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.json.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
ReportFile = Annotated[
    Path | None, Option("--report", metavar="FILE", callback=_report_file, help="Write an HTML report.")
]
Event = Annotated[str | None, Option(metavar="LABEL", help="The outcome's label for the event, if it is not 1 or yes.")]
Time = Annotated[str | None, Option(metavar="COL", help="Time to the event or to censoring.", rich_help_panel=TIME)]
Horizon = Annotated[float | None, Option(metavar="T", help="The time by which risk is meant.", rich_help_panel=TIME)]
Competing = Annotated[
    list[str] | None, Option(metavar="LABEL", help="The label of a competing event. Repeatable.", rich_help_panel=TIME)
]
Censored = Annotated[
    list[str] | None,
    Option(metavar="LABEL", help="A label for censoring, if there are several. Repeatable.", rich_help_panel=TIME),
]
Thresholds = Annotated[
    list[float] | None, Option("--threshold", metavar="RISK", help="Give sensitivity, PPV and so on here. Repeatable.")
]
Beta = Annotated[float, Option(help="The beta of the F-beta score.")]
SameUnits = Annotated[
    list[str] | None, Option(metavar="COL", help="Trust that this column is in the model's units. Repeatable.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="Sampling weights.", rich_help_panel=DESIGN)]
Stratum = Annotated[str | None, Option(metavar="COL", help="Sampling strata.", rich_help_panel=DESIGN)]
Id = Annotated[
    str | None, Option("--id", metavar="COL", help="The patient, if some have several rows.", rich_help_panel=DESIGN)
]
FinitePopulation = Annotated[
    bool, Option("--finite-population", help="Apply the finite-population correction.", rich_help_panel=DESIGN)
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.", rich_help_panel=READING)]
DecimalMark = Annotated[Decimal | None, Option("--decimal", help="The decimal mark.", rich_help_panel=READING)]
LimitRule = Annotated[
    Limits | None, Option("--limits", help="Read <5 as 5, as 2.5 or as missing.", rich_help_panel=READING)
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="Another mark of a missing value. Repeatable.", rich_help_panel=READING),
]
