"""Atomic file writes: write a temporary file beside the target and rename it, so a failure keeps the old file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fiedler.runtime.errors import FileError, format_os_error
from fiedler.runtime.paths import to_local_path

_MAX_SYMLINK_DEPTH = 8
_MAX_TEMPORARY_STEM_LENGTH = 100
"""The number of characters of the target's name that the temporary file's name repeats."""


@contextmanager
def open_atomic_writer(location: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a binary file that replaces ``location`` when the block succeeds.

    A pipe, a device or a file descriptor is written directly. Any `OSError` except `BrokenPipeError`, including one
    from the block, is raised as `FileError`.
    """
    try:
        with _open_replacement(to_local_path(location)) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(f"can't write {location}: {format_os_error(error)}") from None


@contextmanager
def _open_replacement(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces ``path`` if the block succeeds, and is deleted otherwise.

    Symbolic links are followed, and an existing file's mode is kept. A pipe, a device or a file descriptor is written
    directly. Raise `PermissionError` if the existing file is read-only.
    """
    descriptor = _find_file_descriptor(path)
    if descriptor is not None:  # Reopening by name would truncate a file that was opened for appending.
        with os.fdopen(os.dup(descriptor), "wb") as file:
            yield file
        return
    if path.exists() and not path.is_file():  # A pipe or a device can't be replaced.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(0, "the file is read-only")
    temporary_path = target.with_name(f".{target.name[:_MAX_TEMPORARY_STEM_LENGTH]}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _find_file_descriptor(path: Path) -> int | None:
    """Return the descriptor that a ``path`` such as /dev/stdout or /dev/fd/3 refers to, or None."""
    for _ in range(_MAX_SYMLINK_DEPTH):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
