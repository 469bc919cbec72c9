"""Read an edge table from Parquet files, one range of rows at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fiedler.io.datasets.completeness import require_same_columns
from fiedler.io.datasets.discovery import Fragment
from fiedler.io.formats.parquet import convert_arrow_table
from fiedler.io.formats.parquet_files import open_parquet_file
from fiedler.io.tables.columns import ArrowColumn
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import compute_offsets
from fiedler.runtime.errors import FileError
from fiedler.runtime.threads import spans

_HEAD_ROW_COUNT = 10_000
_MAX_BATCH_ROW_COUNT = 1 << 17


@dataclass(frozen=True)
class ParquetSplitReader:
    """A reader of Parquet files, whose splits are ranges of rows."""

    field_names: list[str] | None = None
    """The columns to read, or None for all."""

    def read_head(self, fragments: list[Fragment], *, are_shards: bool) -> tuple[Any, Table]:
        """Return the first rows of the first non-empty fragment, as an Arrow table and as a `Table`.

        Unless ``are_shards``, raise if the schemas of ``fragments`` differ.
        """
        first_frame = None
        head_fragment = None
        for fragment in fragments:
            with open_parquet_file(fragment.path, fragment.path) as file:
                empty_frame = append_partition(file.schema_arrow.empty_table(), fragment.partition)
                if head_fragment is None and file.metadata.num_rows:
                    head_fragment = fragment
            if first_frame is None:
                first_frame = empty_frame
            if not are_shards:
                require_same_table(fragment.path, empty_frame.schema, first_frame.schema)
        frame = self._read_rows(head_fragment, 0, _HEAD_ROW_COUNT) if head_fragment else first_frame
        table = convert_arrow_table(str((head_fragment or fragments[0]).path), frame)
        return frame, replace(table, partition_names=tuple(fragments[0].partition))

    def plan_splits(self, path: Path, max_row_count: int) -> list[tuple[int, int, float]]:
        """Return the start, stop and row count of equal splits of ``path``, of at most ``max_row_count`` rows."""
        with open_parquet_file(path, path) as file:
            row_count = file.metadata.num_rows
        split_count = max(_divide_rounding_up(row_count, max_row_count), 1)
        rows_per_split = max(_divide_rounding_up(row_count, split_count), 1)
        return [(start, stop, stop - start) for start, stop in spans(row_count, rows_per_split)]

    def read_split(self, fragment: Fragment, start: int, stop: int) -> Table:
        """Return `field_names` of rows ``start:stop`` of ``fragment``. Raise `FileError` if rows are missing."""
        frame = self._read_rows(fragment, start, stop)
        if frame.num_rows != stop - start:
            raise FileError(f"{fragment.path} is damaged, or changed while it was read")
        names = self.field_names or []
        columns = [ArrowColumn(frame[name]) for name in names]
        return Table(str(fragment.path), names, columns, frame.num_rows, lambda row: f"row {start + row + 1}")

    def _read_rows(self, fragment: Fragment, start: int, stop: int) -> Any:
        """Return the rows ``start:stop`` of ``fragment`` as an Arrow table, with its partition columns appended.

        They are read in batches, since one row group may be larger than a worker's memory.
        """
        import pyarrow as pa

        with open_parquet_file(fragment.path, fragment.path) as file:
            group_sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            group_offsets = compute_offsets(np.array(group_sizes, np.int64))
            groups = np.flatnonzero((group_offsets[:-1] < stop) & (group_offsets[1:] > start)).tolist()
            names = self.field_names and [name for name in self.field_names if name in file.schema_arrow.names]
            batch_start = group_offsets.item(groups[0]) if groups else 0
            batches = []
            for batch in file.iter_batches(min(_MAX_BATCH_ROW_COUNT, stop), groups, names, use_threads=False):
                first_row = max(start, batch_start)
                selected_rows = batch.slice(first_row - batch_start, stop - first_row)
                if selected_rows.num_rows:
                    batches.append(selected_rows)
                batch_start += batch.num_rows
                if batch_start >= stop:
                    break
            frame = pa.Table.from_batches(batches) if batches else file.schema_arrow.empty_table()
            frame.validate(full=True)
            frame = frame.replace_schema_metadata(file.schema_arrow.metadata)
        return append_partition(frame, fragment.partition)


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def append_partition(frame: Any, partition: Mapping[str, Any]) -> Any:
    """Return the Arrow table ``frame`` with a constant column for each value of ``partition`` that it lacks."""
    import pyarrow as pa

    for key, value in partition.items():
        if key not in frame.column_names:
            frame = frame.append_column(key, pa.repeat(value, frame.num_rows))
    return frame


def require_same_table(path: Path, schema: Any, first_schema: Any) -> None:
    """Raise unless the ``schema`` of ``path`` has the columns and the fiedler metadata of ``first_schema``."""
    require_same_columns(path, schema.names, first_schema.names)
    if (schema.metadata or {}).get(b"fiedler") != (first_schema.metadata or {}).get(b"fiedler"):
        raise FileError(f"{path} is not a part of the same table: fiedler wrote it as a graph of its own")
