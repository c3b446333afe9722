"""The limits on a table's shape, checked before memory is set aside for it."""

from chart2model.errors import DataError

MOST_COLUMNS = 100_000
MOST_CELLS = 2_000_000_000
MOST_UNWRITTEN_CELLS = 20_000_000
LONGEST_ROW = 100_000_000  # characters
DEEPEST_JSON = 200  # what pydantic's parser accepts


def is_mostly_unwritten(cells: int, size: int) -> bool:
    """A cell that is written takes at least a byte. One that is only implied takes memory all the same."""
    return cells > size + MOST_UNWRITTEN_CELLS


def check_shape(source: str, rows: int, columns: int, size: int | None = None) -> None:
    """`size` is that of the text which spells the table out."""
    if columns > MOST_COLUMNS:
        raise DataError(f"{source} has more than {MOST_COLUMNS:,} columns. Keep only those that you need.")
    if size is not None and is_mostly_unwritten(rows * columns, size):
        raise DataError(
            f"{source} spreads over {rows:,} rows and {columns:,} columns, nearly all empty. "
            "Delete the stray cells, or save the table as CSV."
        )
    if rows * columns > MOST_CELLS:
        raise DataError(f"{source} has more than {MOST_CELLS:,} cells. Keep only the columns that you need.")


def check_row_length(source: str, length: int) -> None:
    if length > LONGEST_ROW:
        raise DataError(f"{source} has a row of more than {LONGEST_ROW:,} characters. Check its line ends.")
