"""Install a third-party package that adds a score, a centrality, a null model and a detector with soft memberships."""

import json
from pathlib import Path

import networkx as nx
import pytest

from tests.environments import Environment, unset_fiedler_variables

KARATE = nx.karate_club_graph()
# The expected centrality and membership probability of node 0, which has 16 neighbours.
NEIGHBOR_DEGREE_SUM = sum(degree for _, degree in KARATE.degree(KARATE[0]))
CLUB_PROBABILITY = (sum(KARATE.nodes[node]["club"] == "Mr. Hi" for node in KARATE[0]) + 0.5) / 16.5
API_SCRIPT = """
import json, fiedler as fd
g = fd.sample("karate")
partition = fd.detect(g, "vote", classes="club")
significance = fd.significance(g, partition, null="shuffled", score="cut", runs=19)
print(json.dumps({
    "cut": fd.score(g, "club", "cut"),
    "centrality": fd.centrality(g, "neighborly").to_dict()[0],
    "probability": partition.probabilities[0, partition.labels[0]],
    "default_score": fd.score(g, partition),
    "significance": significance.to_dict(),
    "observed": significance.observed,
}))
"""


@pytest.fixture(scope="module")
def plugin_environment(tmp_path_factory):
    """Return a virtual environment in which the third-party package is installed."""
    # A module-scoped fixture is set up before the autouse fixture that unsets these variables.
    with pytest.MonkeyPatch.context() as monkeypatch:
        unset_fiedler_variables(monkeypatch)
        environment = Environment(tmp_path_factory.mktemp("environment"), with_fiedler=True)
        environment.install(Path(__file__).with_name("outsider"))
        yield environment


@pytest.fixture(scope="module")
def api_results(plugin_environment):
    """Return the values that ``API_SCRIPT`` computes with the Python API."""
    return json.loads(plugin_environment.run("python", "-c", API_SCRIPT))


def run_cli(environment, command_line):
    """Run ``fiedler`` with ``command_line`` in ``environment``, and return its parsed JSON output."""
    return json.loads(environment.run("python", "-m", "fiedler", *command_line.split(), "--json"))


def test_python_api_runs_third_party_algorithms(api_results):
    assert api_results["cut"] == 11
    assert api_results["centrality"] == NEIGHBOR_DEGREE_SUM
    assert api_results["probability"] == pytest.approx(CLUB_PROBABILITY)
    assert api_results["default_score"] == api_results["observed"]


def test_significance_uses_third_party_null_model_and_score(api_results):
    significance = api_results["significance"]
    assert significance["null_model"] == "shuffled"
    assert significance["score"] == "cut"
    assert significance["observed"] == pytest.approx(10.5, abs=0.5)
    assert significance["null_std"] > 0


def test_cli_runs_third_party_algorithms(plugin_environment, api_results):
    assert run_cli(plugin_environment, "score karate club cut")["value"] == 11
    centrality = run_cli(plugin_environment, "centrality karate neighborly")
    assert centrality["rows"][0] == {"node": 0, "neighborly": NEIGHBOR_DEGREE_SUM}
    result = run_cli(
        plugin_environment, "detect karate -m vote --classes club --significance 19 --null shuffled --score cut"
    )
    assert result["significance"] == api_results["significance"]
    assert result["provenance"]["inputs"] == {"classes": "club"}
    assert result["rows"][0]["probability"] == pytest.approx(CLUB_PROBABILITY)
    sweep = run_cli(plugin_environment, "sweep karate -m vote --grid classes=club --score cut")
    assert "lowest cut" in sweep["verdict"]
    plugin_environment.run("python", "-m", "fiedler", "convert", "karate", "karate.graphml")
    assert len(run_cli(plugin_environment, "generate shuffled --graph karate.graphml")["edges"]) == 78


def test_plugins_check_passes_third_party_algorithms(plugin_environment):
    checks = run_cli(plugin_environment, "plugins --check outsider")
    assert {check.split()[1] for check in checks} == {"cut", "neighborly", "shuffled", "vote"}
    assert not any(checks.values())
