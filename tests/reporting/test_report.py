import base64
import gzip
import html
import json
import re
import shlex

import pytest

import fiedler as fd
from fiedler.reporting import findings
from tests.support import BRIDGED_TRIANGLE_EDGES, make_bridged_triangles, make_edgeless_graph, make_random_graph


@pytest.fixture
def render_report(tmp_path):
    """Return a function that writes a report to page.html and returns the unescaped content of its <main>."""

    def render(graph, *method, **options):
        path = tmp_path / "page.html"
        options.setdefault("runs", 19)
        fd.report(graph, path, *method, **options)
        after_main_tag = path.read_text(encoding="utf-8").partition("<main>")[2]
        return html.unescape(after_main_tag.partition("</main>")[0])

    return render


@pytest.fixture
def karate():
    return fd.sample("karate")


@pytest.fixture
def karate_partition(karate):
    return fd.detect(karate)


@pytest.fixture
def partition_path(karate_partition, tmp_path):
    """Write ``karate_partition`` to a JSON file, and return its path."""
    path = tmp_path / "partition.json"
    fd.write(karate_partition, path)
    return path


@pytest.fixture
def attributed_graph():
    return make_bridged_triangles().with_node_data({"town": ["Oslo"] * 6, "illness": ["gout"] * 6})


@pytest.mark.parametrize(
    ("graph", "method", "expected_text"),
    [
        (fd.sample("karate"), "leiden", "4 communities, and they stand out from chance"),
        (fd.generate("erdos_renyi", n=200, m=400, seed=1), "leiden", "but they don't stand out from chance"),
        (fd.sample("three_cliques"), "clique_percolation", "3 overlapping communities."),
        (make_random_graph(0, directed=True, weighted=True, loops=True), "spectral", "Paths follow direction"),
        (fd.as_graph([(0, 1), (2, 3), (2, 3)]), "infomap", "2 unconnected pieces"),
        (fd.as_graph([(0, 0)]), "leiden", "No model was fitted"),
        (make_edgeless_graph(3), "leiden", "no communities to find"),
        (make_edgeless_graph(0), "leiden", "0 nodes, 0 edges"),
    ],
)
def test_report_summarizes_result_in_text(render_report, graph, method, expected_text):
    assert expected_text in render_report(graph, method)


def read_embedded_data(path):
    """Decode the compressed JSON document that is embedded in the report at ``path``."""
    block = re.search('id="data-document".*?>(.*?)<', path.read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(block)))


@pytest.mark.parametrize(
    ("carry", "expected_text"),
    [(False, "none of the nodes' attributes"), (["town"], "holds <bdi>town</bdi>, and no others")],
)
def test_report_includes_only_carried_attributes(render_report, attributed_graph, tmp_path, carry, expected_text):
    page = render_report(attributed_graph, carry=carry)
    page_and_data = page + json.dumps(read_embedded_data(tmp_path / "page.html"))
    assert expected_text in page
    assert ("Oslo" in page_and_data) == bool(carry)
    assert "gout" not in page_and_data
    assert "illness" not in page_and_data


def test_report_rejects_unknown_attribute(render_report, attributed_graph):
    with pytest.raises(fd.InputError, match="town"):
        render_report(attributed_graph, carry=["twon"])


def test_report_preserves_community_ids_of_partition(karate, karate_partition, tmp_path):
    tracked_partition = fd.track(fd.Partition(karate, karate_partition.labels + 70, keep_ids=True), karate_partition)
    assert fd.report(tracked_partition, tmp_path / "page.html", models=False) is tracked_partition
    assert read_embedded_data(tmp_path / "page.html")["names"] == ["70", "71", "72", "73"]


def test_report_tests_significance_of_stored_partition(render_report, karate, partition_path):
    assert "stand out" in render_report(fd.read_partition(partition_path, graph=karate), runs=None, models=False)


def test_report_skips_significance_on_different_graph(render_report, karate, karate_partition, partition_path):
    smaller_graph = fd.as_graph(list(zip(*karate.edges()[:2], strict=True))[1:])
    for partition in (karate_partition.on(smaller_graph), fd.read_partition(partition_path, graph=smaller_graph)):
        assert "no record of a method" in render_report(partition, runs=None, models=False)


def test_report_rejects_partition_without_graph(render_report, partition_path):
    with pytest.raises(fd.InputError, match="graph="):
        render_report(fd.read_partition(partition_path))


def test_report_rejects_method_with_partition(render_report, karate_partition):
    with pytest.raises(fd.InputError, match="as it is"):
        render_report(karate_partition, "louvain")


@pytest.fixture
def edge_and_partition_files(saved):
    edges = saved("from,to\n" + "".join(f"0{u},0{v}\n" for u, v in BRIDGED_TRIANGLE_EDGES), "edges.csv")
    communities = saved("node,community\n00,393\n01,393\n02,393\n03,7\n04,7\n05,7\n", "groups.csv")
    return edges, communities


def test_report_command_reads_partition_file(command, edge_and_partition_files, tmp_path):
    edges, communities = edge_and_partition_files
    assert command("report", edges, "--partition", communities, "--no-models")[0] == 0
    assert read_embedded_data(tmp_path / "report.html")["names"] == ["7", "393"]


def test_report_command_rejects_method_with_partition(command, edge_and_partition_files):
    edges, communities = edge_and_partition_files
    assert "pass only one" in command("report", edges, "--partition", communities, "--method", "louvain")[2]


def test_report_runs_slow_analyses_on_large_graph_only_on_request(render_report, monkeypatch):
    monkeypatch.setattr(findings, "_LARGE_EDGE_COUNT", 10)
    monkeypatch.setattr(findings, "_HUGE_EDGE_COUNT", 20)
    page = render_report(fd.sample("karate"), runs=None)
    assert all(hint in page for hint in ("--runs 19", "--models", "fiedler describe"))
    page = render_report(fd.sample("karate"), models=True)
    assert not any(hint in page for hint in ("--runs 19", "--models", "fiedler describe"))


def test_report_shows_command_that_reproduces_it_without_config_file(command, saved, tmp_path):
    saved("from,to,day\n" + "".join(f"n{u},n{v},x\n" for u, v in BRIDGED_TRIANGLE_EDGES * 2), "my edges.csv")
    config_path = saved("seed = 5\n[detectors.leiden]\nresolution = 3.0\n", "fiedler.toml")
    assert command("report", "my edges.csv", "--runs", 2)[0] == 0
    first_html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(note in html.unescape(first_html) for note in ("7 repeated edges", "resolution = 3.0"))
    config_path.unlink()
    (tmp_path / "report.html").unlink()
    command_line = html.unescape(re.search('id="command">(.*?)</pre>', first_html)[1])
    assert command(*shlex.split(command_line)[1:])[0] == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == first_html


def test_report_does_not_overwrite_edge_file(command, saved):
    edges = saved("a,b\nb,c\n")
    assert "choose another name" in command("report", edges, "-o", edges)[2]
    with pytest.raises(fd.InputError, match="is an input"):
        fd.report(edges, edges)
    assert "end in .html" in command("report", "karate", "-o", edges)[2]
    assert edges.read_text() == "a,b\nb,c\n"


def test_report_command_preserves_existing_files_on_error(command, saved):
    edges = saved("a,b\nb,c\n")
    existing_report = saved("old", "old.html")
    assert "'risk'" in command("report", edges, "-o", existing_report, "--signal", "risk")[2]
    assert edges.read_text() == "a,b\nb,c\n"
    assert existing_report.read_text() == "old"


def test_report_with_explicit_registry_ignores_environment_variables(render_report, monkeypatch):
    monkeypatch.setenv("FIEDLER_THREADS", "many")
    assert "3 communities" in render_report(fd.sample("three_cliques"), registry=fd.Registry())


@pytest.mark.parametrize("extension", ["csv", "parquet", "json", "xlsx"])
def test_report_command_reads_stored_layered_and_local_results(command, saved, tmp_path, extension):
    rows = "".join(f"0{u},0{v},{month}\n" for month in ("may", "june") for u, v in BRIDGED_TRIANGLE_EDGES)
    edges = saved("from,to,month\n" + rows, "edges.csv")
    result_name = f"result.{extension}"
    layered_internal_weight = 6 if extension in ("parquet", "json") else 3
    for flags, column, expected, internal_weight in (
        (["--layers", "month", "--coupling", 1], "layers", [{"may", "june"}] * 2, layered_internal_weight),
        (["--method", "local", "--around", "04"], "around", [{"04"}], 3),
    ):
        assert command("detect", edges, *flags, "-o", result_name)[0] == 0
        assert command("report", edges, "--partition", result_name, "--no-models")[0] == 0
        summary = read_embedded_data(tmp_path / "report.html")["summary"]
        assert [set(text.split(", ")) for text in summary[column]] == expected
        assert summary["internal_weight"] == [internal_weight] * len(expected)
    assert fd.read_partition(tmp_path / result_name).around == {"04": 0}


def test_report_command_discloses_partition_attribute(command, tmp_path):
    command("report", "karate", "--partition", "club", "--no-models")
    assert "holds <bdi>club</bdi>" in (tmp_path / "report.html").read_text(encoding="utf-8")
