"""Reject a directory whose files are managed by a table format, in which a log says which files are the table."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fiedler.runtime.errors import FileError

_EXPORT_HINT = "whose files include deleted or uncommitted rows; export the table as plain Parquet"
_FORMAT_BY_MARKER = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "a Spark Structured Streaming sink",
    "_orc_acid_version": "a Hive ACID table",
}
_FORMAT_BY_METADATA = {"metadata/*.metadata.json*": "an Iceberg table", "snapshot/snapshot-*": "a Paimon table"}
_DATA_DIRECTORY = re.compile(r"data|bucket-\d+|.+=.*")
"""The names of the directories between a table's root and its files."""


def reject_table_format(directory: Path, hidden_paths: Iterable[Path]) -> None:
    """Raise `FileError` if ``directory`` holds or lies in a managed table, such as Delta, or holds ``_temporary``.

    ``hidden_paths`` are the hidden entries under ``directory``, which are searched for marker names.
    """
    marker_paths = list(hidden_paths)
    for path in marker_paths:
        if path.name == "_temporary":
            raise FileError(f"{path.parent} has _temporary in it, so a job is still writing it, or failed")
    for root in _list_possible_roots(directory):
        marker_paths += (root / marker for marker in _FORMAT_BY_MARKER if (root / marker).exists())
        for pattern, format_name in _FORMAT_BY_METADATA.items():
            if any(root.glob(pattern)):
                raise FileError(f"{root} is {format_name}, {_EXPORT_HINT}")
    for path in marker_paths:
        if path.name in _FORMAT_BY_MARKER:
            raise FileError(
                f"{path.parent} has {path.name} in it, so it is {_FORMAT_BY_MARKER[path.name]}, {_EXPORT_HINT}"
            )


def _list_possible_roots(directory: Path) -> Iterator[Path]:
    """Yield ``directory``, and each parent of which it could be a partition or the data directory."""
    root = directory.resolve()
    yield root
    while _DATA_DIRECTORY.fullmatch(root.name):
        root = root.parent
        yield root
