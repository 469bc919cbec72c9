"""Decide which column of an edge table is the weight.

The evidence is the option ``weight``, a column called ``weight``, or the numeric third column of a table without a
header, as in the NCOL format.
"""

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.edge_table.dates import TIME_WORDS
from fiedler.graph.edge_table.number_parsing import AMOUNT_WORDS
from fiedler.graph.weights import AUTO
from fiedler.io.inference.column_kinds import (
    are_increasing,
    are_timestamps,
    are_years,
    is_row_number,
    looks_like_date,
    looks_numeric,
    matches_majority,
)
from fiedler.io.inference.column_names import split_column_name
from fiedler.io.tables.table import Table

_WEIGHT_NAMES = ("weight", "combined_score")  # The latter is STRING's.
_MAX_SAMPLE_ROWS = 10_000
_MIN_SNAPSHOTS = 4


def find_named_weight(table: Table, options: ReadOptions) -> int | None:
    """Return the index of the column ``options.weight``, or else of one called weight or combined_score, or None.

    Raises if ``options.weight`` names a column that ``table`` doesn't have.
    """
    if options.weight == "count" and table.find_column("count", "weight") is None:
        raise table.make_error('no column is called count; to count the rows, pass repeats="count" (--repeats count)')
    if isinstance(options.weight, str | int):
        return table.require_column(options.weight, "weight")
    columns = (table.find_column(name, "weight") for name in _WEIGHT_NAMES)
    return next((column for column in columns if column is not None), None)


def infer_weight_column(table: Table, options: ReadOptions, endpoints: tuple[int, int]) -> int | None:
    """Return the index of the weight column, or None if the edges are unweighted.

    The mapping that an earlier read recorded in ``options`` counts as evidence. Raises if the column is one of
    ``endpoints``, or if an unnamed third column holds times.
    """
    if options.weight is None:
        return None
    was_unweighted = options.get_recorded("weighted") is False
    if options.weight is AUTO and was_unweighted:
        return None
    column = find_named_weight(table, options)
    if options.weight is not AUTO:
        if column in endpoints:
            raise table.make_error(f"column {table.names[column or 0]!r} can't be both an endpoint and the weight")
        return column
    if column is not None and column not in endpoints:
        is_blank = not table.sample_values(column) and table.columns[column].dictionary_encoding[0] == [None]
        return None if is_blank else column
    if table.has_header or len(table.names) < 3 or sorted(endpoints) != [0, 1]:
        return None
    if table.names[2] in table.partition_names:
        return None
    first_values = table.sample_values(2)
    is_numeric = matches_majority(first_values, looks_numeric)
    if options.get_recorded("weight") == 3 and is_numeric:
        return 2
    if matches_majority(first_values, looks_like_date) or (is_numeric and _is_time_column(table, 2)):
        raise table.make_error(
            f"the third column ({first_values[0]!r}) looks like times, not weights; pass weight=None (--unweighted), "
            f"or the weight's column number, as in weight=3 (--weight 3).\n{table.format_first_rows()}"
        )
    return 2 if is_numeric else None


def _is_time_column(table: Table, column: int) -> bool:
    """Return whether a numeric column holds Unix times, compact dates, years, or increasing times."""
    rows = np.arange(0, table.row_count, table.row_count // _MAX_SAMPLE_ROWS + 1)
    cells = table.columns[column].take(rows)
    numbers = cells.floats
    if numbers is None:
        return False
    # A weight of zero is no edge, so a list that is sorted by weight doesn't start with it.
    are_snapshots = numbers[0] == 0 and (numbers[1:] >= numbers[:-1]).all() and len(set(numbers)) >= _MIN_SNAPSHOTS
    return bool(are_snapshots) or are_timestamps(numbers) or are_years(numbers) or are_increasing(numbers)


def find_weight_candidate_names(table: Table, used_columns: list[int]) -> list[str]:
    """Return the names of the other numeric columns that could have been meant as the weight."""

    def is_amount_column(column: int) -> bool:
        name_words = set(split_column_name(table.names[column]))
        if name_words & {"id", *TIME_WORDS} or not matches_majority(table.sample_values(column), looks_numeric):
            return False
        if name_words & AMOUNT_WORDS:
            return True
        numbers = table.columns[column].floats
        return not is_row_number(table, column) and (numbers is None or not are_timestamps(numbers))

    return [name for column, name in enumerate(table.names) if column not in used_columns and is_amount_column(column)]
