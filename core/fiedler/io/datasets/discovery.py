"""Discover the files of a dataset directory and their Hive partitions, with ``pyarrow.dataset``."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fiedler.io.datasets.completeness import require_all_files
from fiedler.io.datasets.table_formats import reject_table_format
from fiedler.io.files import get_extension, read_first_bytes
from fiedler.io.tables.id_text import parse_ids
from fiedler.runtime.errors import FileError, format_os_error

_TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".part", "")
_PARQUET_MAGIC = b"PAR1"
# The magic number is checked in at most this many files.
_MAX_PROBED_FILE_COUNT = 3


class Fragment(NamedTuple):
    """One file of a dataset."""

    path: Path
    partition: Mapping[str, Any] = {}
    """The Arrow scalar of each column that the ``key=value`` directories above the file add."""


class Dataset(NamedTuple):
    """The data files of a dataset directory."""

    fragments: list[Fragment]
    """In the order of their paths."""
    is_text: bool
    """False for Parquet."""


def discover_dataset(directory: Path, *, allows_gaps: bool) -> Dataset:
    """Return the data files under ``directory``, or raise `FileError` if they are not one complete table.

    ``allows_gaps`` permits gaps in the sequence numbers of the file names.
    """
    reject_table_format(directory, _check_subdirectories(directory))
    all_paths = _list_files(directory)
    paths = [path for path in all_paths if not any(map(_is_hidden, path.relative_to(directory).parts))]
    require_all_files(directory, paths, all_paths, allows_gaps=allows_gaps)
    partitions = _parse_partitions(directory, paths)
    return Dataset(list(map(Fragment, paths, partitions)), _are_text_files(paths))


def _is_hidden(name: str) -> bool:
    """Return whether ``name`` starts with ``.``, or starts with ``_`` and is not a ``key=value`` partition name."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _check_subdirectories(directory: Path) -> list[Path]:
    """Return the paths under ``directory``, at any depth, whose names satisfy `_is_hidden`.

    Raise `FileError` for an unreadable directory, a broken symbolic link, or two links or directories with the same
    target. Arrow would skip a broken link, list a target once per link, and never leave a cycle.
    """

    def raise_unreadable(error: OSError) -> None:
        raise FileError(f"{error.filename}: {format_os_error(error)}")

    hidden_paths = []
    first_path_by_target = {directory.resolve(): directory}
    for parent, subdirectory_names, file_names in os.walk(directory, onerror=raise_unreadable, followlinks=True):
        for name in sorted([*subdirectory_names, *file_names]):
            path = Path(parent, name)
            if _is_hidden(name):
                hidden_paths.append(path)
            elif not os.path.exists(path):  # noqa: PTH110  (Path raises if the parent can't be searched)
                raise FileError(f"{path} can't be opened, or is a symbolic link to nothing")
            if name in subdirectory_names or (path.is_symlink() and not _is_hidden(name)):
                first_path = first_path_by_target.setdefault(path.resolve(), path)
                if first_path != path:
                    raise FileError(f"{path} and {first_path} are the same, so their rows would count twice")
    return hidden_paths


def _list_files(directory: Path) -> list[Path]:
    """Return the sorted paths of all files under ``directory``, at any depth, including hidden ones."""
    import pyarrow as pa
    import pyarrow.dataset as ds
    from pyarrow.fs import FileSelector, LocalFileSystem

    root = directory.absolute()
    selector = FileSelector(root.as_posix(), recursive=True)
    options = ds.FileSystemFactoryOptions(selector_ignore_prefixes=[])  # The checksums tell of missing files.
    try:
        factory = ds.FileSystemDatasetFactory(LocalFileSystem(), selector, ds.ParquetFileFormat(), options)
        file_names = factory.finish(pa.schema([])).files  # With a schema given, no file is opened.
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"{directory}: {error}") from None
    return sorted(directory / Path(name).relative_to(root) for name in file_names)


def _parse_partitions(directory: Path, paths: Sequence[Path]) -> list[dict[str, Any]]:
    """Return, for each of ``paths``, the Arrow scalar of each ``key=value`` directory below ``directory``.

    A key is int64 if all its values round-trip as integers that fit, and otherwise a string. Arrow's own inference
    would read 007 as 7.
    """
    import pyarrow as pa
    import pyarrow.dataset as ds

    relative_paths = [path.relative_to(directory) for path in paths]
    keys = dict.fromkeys(name.partition("=")[0] for path in relative_paths for name in path.parts[:-1] if "=" in name)
    partitioning = ds.HivePartitioning(pa.schema([(key, pa.string()) for key in keys]))
    try:
        texts = [ds.get_partition_keys(partitioning.parse(path.as_posix())) for path in relative_paths]
    except pa.ArrowException as error:
        raise FileError(f"{directory}: {error}") from None

    partitions: list[dict[str, Any]] = [{} for _ in paths]
    for key in keys:
        distinct_texts = list({values[key] for values in texts if values.get(key)})
        distinct_values = parse_ids(distinct_texts)
        are_integers = distinct_values is not distinct_texts and all(abs(value) < 2**63 for value in distinct_values)
        key_type = pa.int64() if are_integers else pa.string()
        for partition, values in zip(partitions, texts, strict=True):
            if key in values:
                partition[key] = pa.scalar(values[key] or None, pa.string()).cast(key_type)
    return partitions


def _are_text_files(paths: Sequence[Path]) -> bool:
    """Return whether ``paths`` are text and not Parquet, by extension and magic number. Raise `FileError` for a mix."""
    text_paths = [path for path in paths if get_extension(path.name) in _TEXT_EXTENSIONS]
    other_paths = [path for path in paths if get_extension(path.name) not in _TEXT_EXTENSIONS]
    is_parquet = any(
        read_first_bytes(path, len(_PARQUET_MAGIC)) == _PARQUET_MAGIC for path in text_paths[:_MAX_PROBED_FILE_COUNT]
    )
    if text_paths and other_paths and not is_parquet:
        raise FileError(
            f"{other_paths[0]} and {text_paths[0].name} have different formats; move the files of one format out"
        )
    return not other_paths and not is_parquet
