"""Open Parquet files and read them as Arrow tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fiedler.contract.format import Source
from fiedler.runtime.errors import FileError
from fiedler.runtime.limits import require_memory
from fiedler.runtime.threads import get_thread_count


@contextmanager
def open_parquet_file(name: object, path_or_buffer: Any) -> Iterator[Any]:
    """Yield a ``pyarrow.parquet.ParquetFile`` for ``path_or_buffer``, with page checksum verification.

    An Arrow, I/O or decoding error, also within the block, becomes a `FileError` about ``name``. `FileNotFoundError`
    propagates unchanged.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Spark's INT96 timestamps reach the year 9999, which overflows in nanoseconds.
        with pq.ParquetFile(path_or_buffer, page_checksum_verification=True, coerce_int96_timestamp_unit="us") as file:
            yield file
    except FileNotFoundError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise FileError(f"{name}: this is not a complete Parquet file: {str(error).splitlines()[0]}") from None


def read_arrow(source: Source) -> Any:
    """Read the Parquet file ``source`` as a validated Arrow table, or raise if it would exceed the memory limit."""
    import pyarrow as pa

    with open_parquet_file(source.name, pa.BufferReader(source.data)) as file:
        require_memory(estimate_read_bytes(file.metadata), f"reading {source.name}", "read a part of it")
        frame = file.read(use_threads=get_thread_count() > 1)
        frame.validate(full=True)
        _ = frame.column_names  # Names are decoded lazily, so an invalid one must raise here.
        return frame


def estimate_read_bytes(metadata: Any) -> int:
    """Return the memory that reading a file with this ``metadata`` takes."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return 2 * sum(max(group.total_byte_size, 16 * group.num_rows * group.num_columns) for group in groups)
