"""Detect that a file of a dataset directory is missing, truncated, or from another table."""

import os
import re
from pathlib import Path

from fiedler.io.files import get_extension, is_compressed
from fiedler.runtime.errors import FileError, format_items, format_os_error

_NUMBERED_FILE_NAME = re.compile(r"(part[-_.]?|data_(?=\d+\.)|\D*(?=0{6}\d{6}(?!\d)))(\d+)(?![^-_.])")
"""The prefix and the sequence number in the file names of Spark and Dask, DuckDB, and BigQuery."""
_CHECKSUM_FILE_NAME = re.compile(r"\.([^_].*)\.crc")
# Spark pads its sequence numbers to this many digits, and always starts at 0.
_SPARK_DIGIT_COUNT = 5


def require_all_files(directory: Path, data_paths: list[Path], all_paths: list[Path], *, allows_gaps: bool) -> None:
    """Raise `FileError` if ``data_paths`` is empty, or a file of the dataset in ``directory`` is missing.

    A file is missing if ``all_paths`` has only its checksum, or if the file numbers have a gap. Gaps are not checked if
    ``allows_gaps`` is set, there are checksums, or a data file is in a subdirectory.
    """
    checksummed_paths = set()
    for path in all_paths:
        match = _CHECKSUM_FILE_NAME.fullmatch(path.name)
        if match:
            checksummed_paths.add(path.with_name(match[1]))
    missing_paths = sorted(checksummed_paths.difference(all_paths))
    if missing_paths:
        raise FileError(f"{missing_paths[0]} is missing, though its checksum is there")
    if not data_paths:
        raise FileError(f"{directory} is a directory with no Parquet or CSV parts in it; name a file")
    if allows_gaps or checksummed_paths:
        return
    if all(path.parent == directory for path in data_paths):
        _require_consecutive_numbers(directory, data_paths)


def _require_consecutive_numbers(directory: Path, paths: list[Path]) -> None:
    """Raise if the sequence numbers in the names of ``paths`` have a gap."""
    matches = list(filter(None, (_NUMBERED_FILE_NAME.match(path.name) for path in paths)))
    numbers = {int(match[2]) for match in matches}
    starts_at_zero = 0 in numbers or any(len(match[2]) == _SPARK_DIGIT_COUNT for match in matches)
    first_number = 0 if starts_at_zero else 1
    for number in range(first_number, first_number + len(numbers)):
        if number not in numbers:
            prefix, digits = matches[0].groups()
            raise FileError(
                f"{directory}: {prefix}{number:0{len(digits)}} is missing; if the job only left out parts "
                "without rows, as Spark may, pass gaps=True (--gaps)"
            )


def require_consistent_text_files(paths: list[Path]) -> None:
    """Raise unless ``paths`` look like the output of one program.

    Either all or none have an extension, and either all or none terminate their last line.
    """
    if len({bool(get_extension(path.name)) for path in paths}) > 1:
        bare_path = next(path for path in paths if not get_extension(path.name))
        raise FileError(f"{bare_path} has no extension, unlike the other parts; move it out, or start its name with _")
    terminated_paths = []
    unterminated_paths = []
    for path in paths:
        try:
            if not path.stat().st_size or is_compressed(path):
                continue
            last_byte = _read_last_byte(path)
        except OSError as error:
            raise FileError(f"{path}: {format_os_error(error)}") from None
        if last_byte in b"\r\n\0":
            terminated_paths.append(path)
        else:
            unterminated_paths.append(path)
    if terminated_paths and unterminated_paths:
        raise FileError(
            f"{unterminated_paths[0]} ends inside a line, unlike {terminated_paths[0].name}, so it looks truncated"
        )


def _read_last_byte(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read()


def require_same_columns(path: Path, names: list[str], expected_names: list[str]) -> None:
    """Raise unless the column ``names`` of ``path`` are the first file's ``expected_names``, in any order."""
    if sorted(names) != sorted(expected_names):
        difference = f"it has {format_items(names)}, and the first part {format_items(expected_names)}"
        raise FileError(f"{path} is not a part of the same table: {difference}")
