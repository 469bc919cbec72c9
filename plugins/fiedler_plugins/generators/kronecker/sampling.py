"""Sample a Kronecker graph exactly, or by ball dropping (R-MAT). A ball is one pair drawn by its probability."""

import math
from collections.abc import Callable

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.edge_sampling.blocks import map_blocks
from fiedler_plugins.generators.kronecker import Kronecker, kernels
from fiedler_plugins.generators.kronecker.tiles import Tiles

# Ball dropping fails after this many extra balls per requested edge, plus the constant.
_MAX_EXTRA_BALLS_PER_EDGE = 30
_BASE_EXTRA_BALL_LIMIT = 10**7


def plan_exact_blocks(params: Kronecker) -> fd.Blocks:
    """Return blocks that sample each pair independently, for any size of initiator.

    The few heavy pairs get a Bernoulli trial each, and the rest are drawn by Poisson thinning.
    """
    tiles = Tiles(params, params.expected_edges)
    max_probability = min(float(np.max(params.initiator)) ** params.power, kernels.HEAVY_PROBABILITY)
    oversampling = -math.log1p(-max_probability) / max_probability if max_probability else 1.0
    stage_maxima = tiles.tables.probabilities[:, 0]
    max_suffix_products = np.append(np.cumprod(stage_maxima[:0:-1])[::-1], 1)

    def draw_block(block: int, rng: "np.random.Generator") -> kit.Edges:
        span = tiles.blocks[block]
        rng_state = kit.random.stream(rng)
        ball_counts = rng.poisson(tiles.expected_edges[span] * oversampling)
        pairs = tiles.drop_balls(span, ball_counts, oversampling, rng_state)
        may_be_heavy = tiles.probabilities[span] * stage_maxima.prod() > kernels.PRUNING_THRESHOLD
        heavy_tiles = span.start + np.flatnonzero(may_be_heavy)
        if len(heavy_tiles):
            pairs = np.hstack([pairs, _sample_heavy_pairs(tiles, heavy_tiles, max_suffix_products, rng_state)])
        return kit.Edges(*pairs)

    return fd.Blocks(params.n_nodes, params.is_directed, len(tiles.blocks), draw_block)


def _sample_heavy_pairs(tiles: Tiles, tile_indices: Array, max_suffix_products: Array, rng_state: Array) -> Array:
    """Return the heavy pairs of ``tile_indices`` whose Bernoulli trials succeed, as a 2 x k array."""
    max_heavy_count = int(tiles.expected_edges[tile_indices].sum() / kernels.HEAVY_PROBABILITY) + 1
    pairs = np.empty((2, max_heavy_count), np.uint32)
    path = np.zeros(len(max_suffix_products), np.int64)
    pair_count = 0
    for tile in zip(*(field.tolist() for field in tiles.select(tile_indices)), strict=True):
        pair_count = kernels.sample_heavy_pairs(
            tiles.tables, tile, max_suffix_products, path, tiles.pair_filter, rng_state, pairs, pair_count
        )
    return pairs[:, :pair_count]


def sample_by_ball_dropping(params: Kronecker, n_edges: int, seed: int) -> fd.Graph:
    """Draw pairs in proportion to their probabilities, and return the graph of the first ``n_edges`` distinct ones.

    Raise `LimitError` if the remaining pairs are too improbable to reach ``n_edges`` within the limit on draws.
    """
    tiles = Tiles(params, n_edges)

    def drop_balls(ball_count: int, round_index: int) -> list[kit.Edges]:
        """Draw ``ball_count`` pairs, seeded by ``round_index``, and return the allowed ones by block."""
        tile_weights = tiles.expected_edges / tiles.expected_edges.sum()
        ball_counts = kit.block_rng(seed, round_index).multinomial(ball_count, tile_weights)

        def draw_block(block: int, rng: "np.random.Generator") -> kit.Edges:
            span = tiles.blocks[block]
            return kit.Edges(*tiles.drop_balls(span, ball_counts[span], 0.0, kit.random.stream(rng)))

        return map_blocks(draw_block, len(tiles.blocks), seed, round_index)

    blocks = drop_balls(n_edges, 0) if n_edges else []
    graph = fd.Graph.from_blocks(params.n_nodes, blocks, directed=params.is_directed)
    if graph.n_edges == n_edges:
        return graph
    blocks.append(kit.Edges(*np.divmod(_sample_missing_keys(graph, n_edges, drop_balls, seed), 1 << 32)))
    del graph
    return fd.Graph.from_blocks(params.n_nodes, blocks, directed=params.is_directed)


def _sample_missing_keys(
    graph: fd.Graph, n_edges: int, drop_balls: Callable[[int, int], list[kit.Edges]], seed: int
) -> Array:
    """Return the keys ``source << 32 | target`` of the distinct new pairs that bring ``graph`` to ``n_edges`` edges.

    ``drop_balls(ball_count, round_index)`` draws the candidates. Raise `LimitError` if pairs are still missing after 30
    * ``n_edges`` + 10^7 draws.
    """
    missing_count = n_edges - graph.n_edges
    keys = np.zeros(0, np.int64)
    total_balls = 0
    round_index = 0
    while len(keys) < missing_count:
        if total_balls > _MAX_EXTRA_BALLS_PER_EDGE * n_edges + _BASE_EXTRA_BALL_LIMIT:
            raise fd.LimitError(
                f"{total_balls:,} more balls gave only {graph.n_edges + len(keys):,} of the {n_edges:,} distinct "
                'edges, as the remaining pairs are too unlikely; lower edges, or use sampling="exact"'
            )
        if total_balls:
            balls_per_edge = (total_balls + missing_count) / (len(keys) + 1)
        else:
            balls_per_edge = 1 + 4 * missing_count / n_edges
        ball_count = min(int((missing_count - len(keys)) * balls_per_edge) + 64, n_edges + 10**6)
        total_balls += ball_count
        round_index += 1
        new_keys = np.concatenate(
            kit.parallel_map(lambda edges: _find_absent_keys(graph, edges), drop_balls(ball_count, round_index))
        )
        keys = _drop_duplicates(np.append(keys, kit.block_rng(seed, round_index, 0, 0).permutation(new_keys)))
    return keys[:missing_count]


def _find_absent_keys(graph: fd.Graph, edges: kit.Edges) -> Array:
    """Return the pair keys of the ``edges`` that are not in ``graph``."""
    return edges.where(~kit.graphs.has_entries(graph.csr, edges.sources, edges.targets)).pair_keys(directed=True)


def _drop_duplicates(values: Array) -> Array:
    """Return the first occurrence of each of ``values``, in their original order."""
    return values[np.sort(np.unique(values, return_index=True)[1])]
