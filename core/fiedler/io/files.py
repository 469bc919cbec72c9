"""Read and write bytes: paths, standard streams and compression."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

from fiedler.contract.format import Source
from fiedler.runtime.atomic_write import open_atomic_writer
from fiedler.runtime.errors import FileError, InputError, LimitError, format_os_error
from fiedler.runtime.limits import format_byte_size, require_memory
from fiedler.runtime.paths import record_inputs, to_local_path
from fiedler.runtime.settings import checkpoint, get_call_settings

Location: TypeAlias = str | os.PathLike[str] | IO[Any]
"""A path, ``"-"`` for the standard stream, or an open file."""

_DECOMPRESSOR_BY_MAGIC: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_COMPRESSOR_BY_SUFFIX: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}
_DECOMPRESSION_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)
_MAX_MAGIC_BYTES = 10
_CHUNK_BYTES = 1 << 22
_MAX_BYTES_WITHOUT_RATIO_LIMIT = 1 << 25
_MEMORY_PER_INPUT_BYTE = 4


def get_location_name(location: Location) -> str:
    """Return the name of ``location`` for messages: its path, its ``name`` attribute, or else "the stream".

    Raise `InputError` if it is neither a path nor a file object.
    """
    if isinstance(location, str | os.PathLike):
        return os.fspath(location)
    if not hasattr(location, "read") and not hasattr(location, "write"):
        raise InputError(f"expected a path or an open file, not {location!r:.60}")
    name = getattr(location, "name", None)
    return name if isinstance(name, str) else "the stream"


def get_extension(name: str) -> str:
    """Return the lowercase extension of the file ``name``, ignoring a compression suffix such as ``.gz``."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in _COMPRESSOR_BY_SUFFIX else path.suffix


def resolve_input_directory(location: Any) -> Path | None:
    """Return the directory that ``location`` names and record it as an input of the running call; or return None."""
    if not isinstance(location, str | os.PathLike) or location == "-":
        return None
    path = to_local_path(location)
    if not os.path.isdir(path):  # noqa: PTH112  (Path raises on invalid names)
        return None
    record_inputs([path.absolute()])
    return path


def is_existing_path(name: str) -> bool:
    """Return whether ``name`` is an existing file or directory, or ``"-"`` for standard input."""
    if name.lower().startswith("file://"):
        name = str(to_local_path(name))
    return name == "-" or os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111  (Path raises on invalid names)


def load_source(location: Location, encoding: str | None = None) -> Source:
    """Return the decompressed contents of ``location``, and record a file's path as an input of the running call.

    ``encoding`` is ignored for a text stream. Raise `FileError` if reading fails, and `LimitError` if the data exceeds
    the memory limit or ``limits.unpack_ratio``.
    """
    name = get_location_name(location)
    try:
        if isinstance(location, str) and location == "-":
            data = sys.stdin.buffer.read()
            name = "standard input"
        elif isinstance(location, str | os.PathLike):
            path = to_local_path(location)
            record_inputs([path.absolute()])
            require_memory(_MEMORY_PER_INPUT_BYTE * path.stat().st_size, f"reading {name}", "read a part of it")
            data = path.read_bytes()
        else:
            data = location.read()
            if isinstance(data, str):
                data = data.encode(errors="replace")
                encoding = None
        if isinstance(location, io.IOBase) and os.path.isfile(name):  # noqa: PTH113  (Path raises on invalid names)
            record_inputs([Path(name).absolute()])
    except OSError as error:
        could_be_sample = isinstance(error, FileNotFoundError) and name.isidentifier()
        hint = "; a sample comes from fd.sample(name)" if could_be_sample else ""
        raise FileError(f"{name}: {format_os_error(error)}{hint}") from None
    for magic, open_decompressor in _DECOMPRESSOR_BY_MAGIC.items():
        if re.match(magic, data):
            compressed = io.BytesIO(data)
            data = b"".join(read_decompressed_chunks(name, open_decompressor(compressed), compressed.tell))
    return Source(name, data, encoding)


def read_first_bytes(path: Path, count: int) -> bytes:
    """Return the first ``count`` bytes of the file at ``path`` after decompression, or fewer if it is shorter."""
    try:
        with path.open("rb") as file:
            for magic, open_decompressor in _DECOMPRESSOR_BY_MAGIC.items():
                if re.match(magic, file.peek(_MAX_MAGIC_BYTES)):
                    return bytes(open_decompressor(file).read(count))
            return file.read(count)
    except _DECOMPRESSION_ERRORS as error:
        reason = format_os_error(error) if isinstance(error, OSError) else error
        raise FileError(f"{path}: {reason}") from None


def is_compressed(path: Path) -> bool:
    """Return whether the file at ``path`` starts with the magic number of gzip, bzip2 or xz."""
    with path.open("rb") as file:
        return any(re.match(magic, file.peek(_MAX_MAGIC_BYTES)) for magic in _DECOMPRESSOR_BY_MAGIC)


def read_decompressed_chunks(name: str, stream: IO[bytes], get_compressed_size: Callable[[], int]) -> Iterator[bytes]:
    """Yield the chunks of the decompressing ``stream``, which error messages call ``name``.

    Raise `FileError` for corrupt data. Raise `LimitError` if the output exceeds the memory limit, or exceeds both 32
    MiB and ``limits.unpack_ratio`` times ``get_compressed_size()``.
    """
    byte_count = 0
    max_ratio = get_call_settings().limits.unpack_ratio
    try:
        for chunk in iter(partial(stream.read, _CHUNK_BYTES), b""):
            byte_count += len(chunk)
            if byte_count > _MAX_BYTES_WITHOUT_RATIO_LIMIT and byte_count > max_ratio * get_compressed_size():
                raise LimitError(
                    f"{name} unpacks to over {max_ratio:g} times its size ({format_byte_size(byte_count)} so far); "
                    "if that is intended, decompress it first or raise limits.unpack_ratio"
                )
            require_memory(_MEMORY_PER_INPUT_BYTE * byte_count, f"reading {name}", "read a part of it")
            checkpoint()
            yield chunk
    except _DECOMPRESSION_ERRORS as error:
        raise FileError(f"{name}: the compressed data is damaged or truncated ({error})") from None


@contextmanager
def open_atomic_output(location: Location) -> Iterator[IO[bytes]]:
    """Yield a binary stream whose contents are written to ``location`` only if the block raises no exception.

    The output is compressed if ``location`` is a path that ends in ``.gz``, ``.bz2`` or ``.xz``.
    """
    if not isinstance(location, str | os.PathLike) or location == "-":
        buffer = io.BytesIO()
        yield buffer
        stream: Any = sys.stdout.buffer if location == "-" else location
        stream.write(buffer.getvalue().decode() if isinstance(stream, io.TextIOBase) else buffer.getbuffer())
        stream.flush()
        return
    with open_atomic_writer(location) as file:
        open_compressor = _COMPRESSOR_BY_SUFFIX.get(Path(location).suffix.lower())
        if open_compressor:
            with open_compressor(file) as compressed:
                yield compressed
        else:
            yield file
