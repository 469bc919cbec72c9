"""Local community detection by seed expansion."""

import numpy as np
import pytest

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES, make_planted_partition


def detect_around(graph, *nodes, **options):
    cover = fd.detect(graph, "local", around=list(nodes), **options)
    return [cover.communities[cover.around[node]] for node in nodes]


def test_local_finds_triangle_of_each_seed():
    assert (
        detect_around(BRIDGED_TRIANGLE_EDGES, *range(6))
        == [TRIANGLE_COMMUNITIES[0]] * 3 + [TRIANGLE_COMMUNITIES[1]] * 3
    )


def test_local_recovers_planted_groups():
    graph, planted_labels = make_planted_partition(20, 30, noise_degree=1)
    seeds = range(0, 600, 25)
    f1_scores = []
    for seed, community in zip(seeds, detect_around(graph, *seeds), strict=True):
        expected = set(np.flatnonzero(planted_labels == planted_labels[seed]).tolist())
        f1_scores.append(2 * len(community & expected) / (len(community) + len(expected)))
    assert np.mean(f1_scores) > 0.95


def test_local_batch_matches_single_seeds():
    graph, _ = make_planted_partition(20, 30, noise_degree=1)
    seeds = range(0, 600, 25)
    assert detect_around(graph, *seeds) == [detect_around(graph, seed)[0] for seed in seeds]


def test_local_uses_weights_and_ignores_direction():
    cliques = [(f"{clique}{u}", f"{clique}{v}", 5) for clique in "ab" for u in range(4) for v in range(u)]
    for heavy, light in ("ab", "ba"):
        edges = cliques + [("x", f"{heavy}{u}", 5) for u in range(3)] + [("x", f"{light}{u}", 0.1) for u in range(3)]
        for directed in (False, True):
            assert detect_around(fd.as_graph(edges, directed=directed), "x") == [
                {"x", *(f"{heavy}{u}" for u in range(4))}
            ]


def test_local_returns_singleton_for_isolated_seed():
    assert detect_around([*BRIDGED_TRIANGLE_EDGES, (9, 9)], 9) == [{9}]


def test_local_respects_max_size():
    (community,) = detect_around(make_planted_partition(2, 30)[0], 0, max_size=5)
    assert 0 in community
    assert len(community) <= 5


def test_local_rejects_unknown_seed():
    with pytest.raises(fd.InputError, match="77"):
        detect_around(BRIDGED_TRIANGLE_EDGES, 77)


def test_local_requires_seeds():
    with pytest.raises(fd.InputError, match="around"):
        fd.detect(BRIDGED_TRIANGLE_EDGES, "local")


def test_detect_command_lists_only_local_members(command, saved):
    edges = saved("from,to\n" + "".join(f"0{u},0{v}\n" for u, v in BRIDGED_TRIANGLE_EDGES))
    assert command("detect", edges, "--method", "local", "--around", "04")[1].split() == [
        "node,community,around",
        *(f"0{node},0,04" for node in (3, 4, 5)),
    ]
