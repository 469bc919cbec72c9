"""Local paths: resolution of paths and URLs, and checks that a call's outputs don't overwrite its inputs."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fiedler.runtime.errors import FileError, InputError
from fiedler.runtime.settings import get_call_settings, override_settings

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def to_local_path(location: str | os.PathLike[str]) -> Path:
    """Return the `Path` for ``location``: a path, in which ``~`` is expanded, or a ``file://`` URL.

    Raise `FileError` for a URL with another scheme, or with a host other than localhost.
    """
    if not isinstance(location, str) or not _URL.match(location):
        return Path(location).expanduser()
    url = urlsplit(location)
    if url.scheme.lower() != "file" or url.netloc not in ("", "localhost"):
        # The rest of the URL is not shown, since it may hold credentials.
        raise FileError(f"{url.scheme}:// is not a local path; copy the data to this machine, or mount its storage")
    from urllib.request import url2pathname

    return Path(url2pathname(url.path))


def strip_directory(value: Any) -> Any:
    """Return the base name if ``value`` is a local path, for outputs that are shared. Return other values unchanged.

    A string counts as a local path if it contains a separator, and it or its parent directory exists.
    """
    if isinstance(value, os.PathLike):
        return Path(value).name
    if not isinstance(value, str) or ("/" not in value and os.sep not in value):
        return value
    path = os.path.expanduser(value.removeprefix("file://"))  # noqa: PTH111  (Path raises on odd names)
    is_local = os.path.exists(path) or os.path.isdir(os.path.dirname(path))  # noqa: PTH110, PTH112, PTH120
    return Path(path).name if is_local else value


@contextmanager
def track_inputs() -> Iterator[None]:
    """Collect the paths passed to `record_inputs` in the block in a new set, and add them to any outer set on exit."""
    input_paths: set[Path] = set()
    try:
        with override_settings(input_paths=input_paths):
            yield
    finally:
        record_inputs(input_paths)


def record_inputs(paths: Iterable[Path]) -> None:
    """Add the absolute ``paths`` to the inputs of the current call. Outside `track_inputs`, do nothing."""
    input_paths = get_call_settings().input_paths
    if input_paths is not None:
        input_paths.update(paths)


def get_recorded_inputs() -> frozenset[Path]:
    """Return the paths that the current call has read so far."""
    return frozenset(get_call_settings().input_paths or ())


def reject_input_as_output(location: object, input_paths: Iterable[Path]) -> None:
    """Raise `InputError` if ``location`` is a file in ``input_paths``, or is inside a directory among them.

    A ``location`` that is "-" or is not a path is accepted.
    """
    if not isinstance(location, str | os.PathLike) or location == "-":
        return
    target = to_local_path(location).resolve()
    for input_path in input_paths:
        if input_path.is_dir() and input_path.resolve() in target.parents:
            raise InputError(f"{location} is inside the input directory {input_path}; write it elsewhere")
        if target.is_file() and input_path.exists() and target.samefile(input_path):
            raise InputError(f"{location} is an input of what is being written; choose another name")
