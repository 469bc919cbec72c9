"""A directory of Parquet shards: a plan that is written first, the shards, and a manifest that is written last.

The two JSON files begin with an underscore, so that pyarrow reads the directory as one table.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fiedler.graph.csr import Edges
from fiedler.graph.csr_assembly import require_graph_capacity
from fiedler.graph.graph import Graph, replace_graph_fields
from fiedler.graph.validation import validate_edge_block
from fiedler.io.formats.parquet_files import open_parquet_file
from fiedler.io.tables.arrow import to_arrow_numbers
from fiedler.runtime.arrays import sort_unique
from fiedler.runtime.atomic_write import open_atomic_writer
from fiedler.runtime.errors import FileError, InputError
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.threads import parallel_map

PLAN_FILE_NAME = "_plan.json"
MANIFEST_FILE_NAME = "_manifest.json"
_RERUN_ADVICE = "run the same generate again, which makes only what is missing"


class Plan(BaseModel):
    """The parameters of a shard set. The field names are the keys of the stored JSON."""

    model_config = ConfigDict(defer_build=True)

    fiedler_shards: Literal[1] = 1
    """The format's version."""
    provenance: Provenance
    n_nodes: int = Field(ge=0)
    directed: bool
    n_shards: int = Field(ge=1)

    def encode_identity(self, shard: int) -> bytes:
        """Return, as JSON, the values that determine the edges of ``shard``. They are stored in its metadata."""
        record = self.provenance.model_dump(mode="json", include={"algorithm", "params", "seed", "version"})
        identity = {"directed": self.directed, "shard": [shard, self.n_shards], **record}
        return json.dumps(identity, sort_keys=True).encode()


class Manifest(Plan):
    """The plan of a complete shard set, with its edge counts."""

    edges: list[int]
    """The number of edges in each shard."""


PlanType = TypeVar("PlanType", bound=Plan)


def format_shard_file_name(shard: int) -> str:
    """Return the file name of the shard with the index ``shard``."""
    return f"part-{shard:05}.parquet"


def _load_document(path: Path, model: type[PlanType]) -> PlanType:
    """Parse the JSON file at ``path`` as ``model``. Raise `FileError` if it is unreadable, invalid or too new."""
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        has_later_version = error.errors()[0]["loc"] == ("fiedler_shards",)
        problem = "of a later format; upgrade fiedler" if has_later_version else "damaged"
        raise FileError(f"{path} is {problem}") from None
    except OSError as error:
        raise FileError(f"can't read {path}: {error.strerror}") from None


def _save_document(path: Path, document: Plan) -> None:
    """Write ``document`` to ``path`` atomically as JSON, without its provenance's inputs, inferred and derivations."""
    excluded_fields = {"provenance": {"inputs", "inferred", "derivations"}}
    with open_atomic_writer(path) as file:
        file.write(document.model_dump_json(indent=1, exclude=excluded_fields).encode())


def load_shard_plan(directory: Path) -> Plan | None:
    """Return the plan that is stored in ``directory``, or None if there is none."""
    path = directory / PLAN_FILE_NAME
    return _load_document(path, Plan) if path.is_file() else None


def initialize_shard_set(directory: Path, plan: Plan, existing_plan: Plan | None) -> None:
    """Create ``directory`` if necessary and write ``plan`` to it. Raise if it has entries other than dotfiles.

    If there is an ``existing_plan``, write nothing, and raise `InputError` unless it describes the same shards as
    ``plan``.
    """
    if existing_plan:
        if existing_plan.encode_identity(0) != plan.encode_identity(0):
            raise InputError(
                f"{directory} holds another set of shards, which its {PLAN_FILE_NAME} describes; "
                "choose another directory"
            )
        return
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if any(not path.name.startswith(".") for path in directory.iterdir()):
            raise InputError(f"{directory} has other files in it; choose a new or empty directory")
    except OSError as error:
        raise FileError(f"can't create the directory {directory}: {error.strerror}") from None
    _save_document(directory / PLAN_FILE_NAME, plan)


@contextmanager
def open_shard_writer(directory: Path, plan: Plan, shard: int) -> Iterator[Callable[[Edges], None]]:
    """Yield a function that writes a block of edges to ``shard`` as one row group, sorted and without duplicates."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({"source": pa.int32(), "target": pa.int32()}, {"fiedler": plan.encode_identity(shard)})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED", "write_page_checksum": True}
    with (
        open_atomic_writer(directory / format_shard_file_name(shard)) as file,
        pq.ParquetWriter(file, schema, **options) as writer,
    ):

        def write_block(edges: Edges) -> None:
            keys = sort_unique(validate_edge_block(plan.n_nodes, edges).pair_keys(directed=plan.directed))
            columns = [to_arrow_numbers(column.astype(np.int32)) for column in (keys >> 32, keys & 0xFFFFFFFF)]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))

        yield write_block


def read_shard_edge_count(directory: Path, plan: Plan, shard: int) -> int | None:
    """Return the edge count of ``shard``, or None if it is missing, truncated, or from another plan."""
    with suppress(FileError, OSError), open_parquet_file(shard, directory / format_shard_file_name(shard)) as file:
        if (file.metadata.metadata or {}).get(b"fiedler") == plan.encode_identity(shard):
            return int(file.metadata.num_rows)
    return None


def finalize_shard_set(directory: Path, plan: Plan) -> int:
    """Write the manifest of the shards in ``directory``, and return their total edge count.

    Also deletes leftover temporary shard files. Raises `FileError` if a shard of ``plan`` is missing or invalid.
    """
    counts = (read_shard_edge_count(directory, plan, shard) for shard in range(plan.n_shards))
    edge_counts = [count for count in counts if count is not None]
    if len(edge_counts) < plan.n_shards:
        raise FileError(
            f"the workers' shards are not all in {directory}; it must be a directory that "
            "the workers and the client share"
        )
    for temporary_file in directory.glob(".part-*.parquet.*.tmp"):  # Left by workers that were killed.
        temporary_file.unlink(missing_ok=True)
    _save_document(directory / MANIFEST_FILE_NAME, Manifest(**dict(plan), edges=edge_counts))
    return sum(edge_counts)


def is_shard_set(directory: Path) -> bool:
    """Return whether ``directory`` has a plan or a manifest."""
    return (directory / PLAN_FILE_NAME).is_file() or (directory / MANIFEST_FILE_NAME).is_file()


def load_manifest(directory: Path) -> Manifest:
    """Return the manifest in ``directory``, or raise if it or any shard is missing or damaged."""
    if not (directory / MANIFEST_FILE_NAME).is_file():
        raise FileError(f"{directory} is an incomplete set of shards; {_RERUN_ADVICE}")
    manifest = _load_document(directory / MANIFEST_FILE_NAME, Manifest)
    if len(manifest.edges) != manifest.n_shards:
        raise FileError(f"{directory / MANIFEST_FILE_NAME} is damaged")
    for shard, count in enumerate(manifest.edges):
        if read_shard_edge_count(directory, manifest, shard) != count:
            raise FileError(f"{directory / format_shard_file_name(shard)} is missing or damaged; {_RERUN_ADVICE}")
    return manifest


def read_shards(directory: Path) -> Graph:
    """Read the complete shard set in ``directory`` as one graph."""
    manifest = load_manifest(directory)
    require_graph_capacity(
        manifest.n_nodes, sum(manifest.edges), directed=manifest.directed, alternative="read single shards"
    )

    def read_shard(shard: int) -> Edges:
        path = directory / format_shard_file_name(shard)
        if not manifest.edges[shard]:
            return Edges(*np.zeros((2, 0), np.uint32))
        try:
            with open_parquet_file(path, path) as file:
                columns = file.read(use_threads=False).columns
        except (FileError, OSError):
            raise FileError(f"{path} is damaged; delete it, and {_RERUN_ADVICE}") from None
        return Edges(*(np.array(column.to_numpy(), np.uint32) for column in columns))

    blocks = parallel_map(read_shard, range(manifest.n_shards))
    graph = Graph.from_blocks(manifest.n_nodes, blocks, directed=manifest.directed)
    return replace_graph_fields(graph, provenance=manifest.provenance)
