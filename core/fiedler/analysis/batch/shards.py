"""Generate a graph directly into Parquet shards, so that it never has to fit in memory."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fiedler.analysis.runs import RunFailure, map_runs
from fiedler.contract.algorithms import Algorithm, Generator
from fiedler.contract.records import Blocks
from fiedler.graph.origin import Recipe
from fiedler.io.formats import shards as shard_files
from fiedler.registry.run import make_provenance
from fiedler.registry.selection import Candidate, get_selected_candidate, rank_candidates
from fiedler.runtime.errors import FileError, UnsupportedError, format_count
from fiedler.runtime.seeds import block_rng, generate_seed
from fiedler.runtime.settings import checkpoint
from fiedler.session import Registry

_DEFAULT_BLOCKS_PER_SHARD = 128


@dataclass(frozen=True)
class Shards:
    """A random graph that `generate_to` wrote as a directory of Parquet files.

    Attributes
    ----------
    path : Path
        The directory, which `read` and `detect` take.
    files : tuple of Path
    n_nodes, n_edges, seed : int
    made : int
        How many of the files this call wrote. The others were there from an earlier call.

    Examples
    --------
    >>> import fiedler as fd
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     [fd.generate_to(directory, "erdos_renyi", n=100, p=0.1, shards=2).made for _ in range(2)]
    [2, 0]
    """

    path: Path
    files: tuple[Path, ...]
    n_nodes: int
    n_edges: int
    seed: int
    made: int

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        sizes = f"{format_count(self.n_nodes, 'node')}, {format_count(self.n_edges, 'edge')}"
        return f"<Shards: {sizes}, in {format_count(len(self.files), 'shard')} ({self.made:,} new), seed {self.seed}>"


def write_shards(
    directory: Path, params: Generator, shard_count: int | None, seed: int | None, registry: Registry, executor: Any
) -> Shards:
    """Write the shards that ``directory`` lacks. ``shard_count`` and ``seed`` default to those of an existing set."""
    candidate, blocks = _plan_blocks(registry, params)
    existing_plan = shard_files.load_shard_plan(directory)
    if seed is None:
        seed = existing_plan.provenance.seed if existing_plan else generate_seed()
    if not shard_count:
        default_count = math.ceil(max(blocks.count, 1) / _DEFAULT_BLOCKS_PER_SHARD)
        shard_count = existing_plan.n_shards if existing_plan else default_count
    plan = shard_files.Plan(
        provenance=make_provenance(candidate, params, seed, None, {}, Recipe()),
        n_nodes=blocks.n_nodes,
        directed=blocks.directed,
        n_shards=shard_count,
    )
    shard_files.initialize_shard_set(directory, plan, existing_plan)

    missing_shards = [
        shard for shard in range(plan.n_shards) if shard_files.read_shard_edge_count(directory, plan, shard) is None
    ]
    if missing_shards:
        (directory / shard_files.MANIFEST_FILE_NAME).unlink(missing_ok=True)
        outcomes = map_runs(_write_shard, (directory, plan), missing_shards, registry, executor, "writing shards")
        failures = [outcome for outcome in outcomes if isinstance(outcome, RunFailure)]
        if failures:
            raise FileError(
                f"{format_count(len(failures), 'shard')} failed, and a rerun writes only those; "
                f"shard {failures[0].task}: {failures[0]}"
            )
    edge_count = shard_files.finalize_shard_set(directory, plan)
    paths = tuple(directory / shard_files.format_shard_file_name(shard) for shard in range(plan.n_shards))
    return Shards(directory, paths, plan.n_nodes, edge_count, seed, len(missing_shards))


def _plan_blocks(registry: Registry, params: Algorithm) -> tuple[Candidate, Blocks]:
    """Return the generator's native implementation and its blocks. Raise `UnsupportedError` if it defines no blocks."""
    native_candidates = rank_candidates(registry.catalog, registry.config, params, None, "native", ())
    candidate = get_selected_candidate(native_candidates, params.name, "native")
    make_blocks = candidate.registration.implementation.blocks
    if make_blocks is None:
        names = registry.catalog.find_algorithm_names(
            "generator", lambda registration: registration.implementation.blocks
        )
        raise UnsupportedError(f"{params.name} can't be written as shards; {', '.join(names)} can")
    return candidate, make_blocks(params)


def _write_shard(registry: Registry, shared: tuple[Path, shard_files.Plan], shard: int) -> None:
    """Generate and write the blocks of ``shard``. Raise if the plugin's version differs from that in the plan."""
    directory, plan = shared
    provenance = plan.provenance
    generator_class = registry.algorithms("generator")[provenance.algorithm]
    candidate, blocks = _plan_blocks(registry, generator_class(**provenance.params))
    version = candidate.registration.plugin.version
    if version != provenance.version:
        raise UnsupportedError(
            f"{provenance.plugin} has version {version} here, but the shard set was written "
            f"by version {provenance.version}"
        )
    first_block = blocks.count * shard // plan.n_shards
    stop_block = blocks.count * (shard + 1) // plan.n_shards
    with shard_files.open_shard_writer(directory, plan, shard) as write_edges:
        for block in range(first_block, stop_block):
            write_edges(blocks.draw(block, block_rng(provenance.seed, 0, block)))
            checkpoint()
