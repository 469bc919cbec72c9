from collections import Counter
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, make_random_graph


def make_random_partition(seed, **kwargs):
    graph = make_random_graph(seed, 20, 60, weighted=True, loops=True, **kwargs)
    return fd.Partition(graph, np.random.default_rng(seed).choice([3, 8, 40], 20), keep_ids=True)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_flows_count_each_edge_once(seed, directed):
    partition = make_random_partition(seed, directed=directed)
    expected = Counter()
    for u, v, weight in zip(*partition.graph.edges(), strict=True):
        pair = partition.labels[[u, v]].tolist()
        expected[tuple(pair if directed else sorted(pair))] += weight
    flows = partition.flows()
    assert {(u, v): weight for u, v, weight in flows.rows()} == pytest.approx(dict(expected))
    assert flows["weight"].is_sorted(descending=True)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_roles_match_brute_force(seed, directed):
    partition = make_random_partition(seed, directed=directed)
    matrix = np.zeros((20, 20))
    np.add.at(matrix, partition.graph.edges()[:2], partition.graph.edges().weights)
    community_weights = (matrix + matrix.T) @ (partition.labels[:, None] == partition.ids)
    inside = community_weights[np.arange(20), partition.codes]
    roles = partition.roles()
    assert roles["inside"].to_list() == pytest.approx(inside)
    for row, weights, code in zip(roles.to_dicts(), community_weights, partition.codes, strict=True):
        member_weights = inside[partition.codes == code]
        external_weights = np.where(np.arange(3) == code, 0, weights)
        assert row["z_score"] == pytest.approx((weights[code] - member_weights.mean()) / member_weights.std())
        assert row["participation"] == pytest.approx(1 - ((weights / weights.sum()) ** 2).sum() if weights.any() else 0)
        assert row["other_community"] == (partition.ids[external_weights.argmax()] if external_weights.any() else None)


@pytest.fixture(scope="module")
def population():
    """Return communities of 200, 100 and 3 nodes, their attributes and their profile. The last has extreme values."""
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [200, 100, 3])
    age = rng.integers(0, 70, 303) + np.array([0, 15.0, 1e6])[labels]
    is_in_oslo = rng.random(303) < np.where(labels == 1, 0.8, 0.2)
    town = np.where(labels == 2, "Rare", np.where(is_in_oslo, "Oslo", "Rome"))
    nodes = {"id": list(range(303)), "age": age.tolist(), "town": town.tolist()}
    graph = fd.as_graph([(node, (node + 1) % 303) for node in range(303)], nodes=pl.DataFrame(nodes))
    return SimpleNamespace(labels=labels, age=age, town=town, profile=fd.Partition(graph, labels).profile())


def test_profile_does_not_rank_tiny_community_first(population):
    assert population.profile["size"][0] > 3


def test_profile_of_numbers_matches_mann_whitney_test(population):
    row = population.profile.filter(community=1, attribute="age").to_dicts()[-1]
    inside = population.age[population.labels == 1]
    outside = population.age[population.labels != 1]
    expected = stats.mannwhitneyu(inside, outside, use_continuity=False)
    assert row["effect"] == pytest.approx(2 * expected.statistic / (100 * 203) - 1)
    assert row["z"] == pytest.approx(stats.norm.isf(expected.pvalue / 2))
    assert (row["inside"], row["rest"]) == pytest.approx((inside.mean(), outside.mean()))


def test_profile_of_categories_matches_g_test(population):
    row = population.profile.filter(community=1, attribute="town").to_dicts()[-1]
    table = stats.contingency.crosstab(population.labels == 1, population.town == "Oslo").count
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
    assert (row["value"], row["count"]) == ("Oslo", table[1, 1])
    assert row["z"] ** 2 == pytest.approx(expected.statistic)


def test_profile_rejects_graph_without_attributes():
    with pytest.raises(fd.InputError, match="has none"):
        fd.detect(BRIDGED_TRIANGLE_EDGES).profile()


def test_profile_suggests_closest_attribute_name():
    with pytest.raises(fd.InputError, match="club"):
        fd.detect(fd.sample("karate")).profile("clb")


def test_partition_rejects_dict_of_labels():
    with pytest.raises(fd.InputError, match="from a dict"):
        fd.Partition(fd.as_graph(BRIDGED_TRIANGLE_EDGES), dict.fromkeys(range(6), "A"), keep_ids=True)


def test_flows_rejects_partition_read_without_graph(tmp_path):
    fd.write(fd.detect(BRIDGED_TRIANGLE_EDGES), tmp_path / "communities.csv")
    with pytest.raises(fd.InputError, match=r"on\(graph\)"):
        fd.read_partition(tmp_path / "communities.csv").flows()


@pytest.mark.parametrize("table_name", ["flows", "roles", "profile"])
def test_cli_table_matches_python_api(command, table_name):
    graph = fd.sample("karate")
    expected = getattr(fd.Partition(graph, graph.node_data["club"], keep_ids=True), table_name)()
    lines = command(table_name, "karate", "club")[1].splitlines()
    assert (lines[0].split(","), len(lines) - 1) == (expected.columns, len(expected))
    assert [line.split(",")[0] for line in lines[1:]] == list(map(str, expected[:, 0]))


def test_cli_profile_ignores_table_nodes_missing_from_partition(command, saved):
    edges = saved("from,to\n" + "".join(f"{u},{v}\n" for u, v in BRIDGED_TRIANGLE_EDGES), "edges.csv")
    towns = saved("id,town\n" + "".join(f"{node},{'Oslo' if node < 3 else 'Rome'}\n" for node in range(7)), "towns.csv")
    command("detect", edges, "-o", "communities.csv")
    _, table, stderr = command("profile", edges, "communities.csv", "--nodes", towns)
    assert "0,3,town,Oslo,3" in table
    assert "1 node without edges left out" in stderr
