import csv
import io
import json

import pytest

import fiedler as fd
from tests.support import get_graph_signature, require_data_file

SIGNED_EDGES = "from,to,weight\na,b,1\nb,c,-1\nx,y,1\ny,z,1\n"


def parse_csv(text):
    return list(csv.reader(io.StringIO(text)))


def test_detect_writes_result_to_stdout_and_summary_to_stderr(command):
    status, stdout, stderr = command("detect", "three_cliques", "--method", "spectral", "--k", 3)
    assert (status, parse_csv(stdout)) == (0, [["node", "community"], *([str(i + 1), str(i // 4)] for i in range(12))])
    assert "3 communities, Q = 0.5238 (spectral on native" in stderr


def test_detect_json_prints_one_document(command):
    document = json.loads(command("detect", "--method=girvan_newman", "karate", "--json", "--carry", "club")[1])
    assert (document["n_communities"], document["modularity"]) == (5, pytest.approx(0.401298, abs=1e-6))
    assert document["provenance"]["algorithm"] == "girvan_newman"
    assert (len(document["rows"]), document["rows"][0]["club"]) == (34, "Mr. Hi")


@pytest.mark.parametrize("backend", ["native", "igraph", "networkx"])
@pytest.mark.parametrize("source", ["flag", "variable", "file"])
def test_detect_selects_backend_from_flag_variable_or_file(command, saved, monkeypatch, backend, source):
    if source == "variable":
        monkeypatch.setenv("FIEDLER_BACKENDS", backend)
    if source == "file":
        saved(f"backends = ['{backend}']", "fiedler.toml")
    flags = ["--backend", backend] if source == "flag" else []
    assert f"Q = 0.4013 (girvan_newman on {backend}" in command("detect", "karate", "-m", "girvan_newman", *flags)[2]


@pytest.mark.parametrize("backend", ["native", "igraph", "networkx"])
def test_detect_matches_known_modularity_on_football(command, backend):
    _, _, stderr = command(
        "detect", require_data_file("graphs/football.gml"), "-m", "girvan_newman", "--backend", backend
    )
    assert "Q = 0.5996" in stderr


def test_generate_matches_python_api(command):
    flags = ["--initiator", "[[0.9,0.5],[0.4,0.1]]", "--power", 6, "--self-loops", "--seed", 1]
    assert command("generate", "kronecker", *flags, "-o", "k.gml")[0] == 0
    expected = fd.generate("kronecker", initiator=[[0.9, 0.5], [0.4, 0.1]], power=6, self_loops=True, seed=1)
    assert get_graph_signature(fd.read("k.gml")) == get_graph_signature(expected)


def test_embed_reads_feature_table(command, saved):
    saved("source,target\na,b\nb,c\n")
    saved("id,x,y\nc,1,0\nb,0,1\na,2,2\n", "features.csv")
    table = parse_csv(command("embed", "edges.csv", "--features", "features.csv", "--dim", 2)[1])
    expected = fd.embed("edges.csv", features={"a": [2, 2], "b": [0, 1], "c": [1, 0]}, dim=2)
    assert table[0] == ["node", "dim_0", "dim_1"]
    assert [[float(cell) for cell in row[1:]] for row in table[1:]] == expected.vectors.tolist()


def test_embed_reads_features_with_encoding_and_decimal(command, saved):
    saved("source;target\na;b\nb;é\n".encode("cp1252"))
    saved("id;x\né;1,250\nb;0,500\na;2,000\n".encode("cp1252"), "features.csv")
    arguments = [
        "embed",
        "edges.csv",
        "--features",
        "features.csv",
        "--encoding",
        "cp1252",
        "--decimal",
        ",",
        "--dim",
        1,
    ]
    document = json.loads(command(*arguments, "--json")[1])
    expected = fd.embed([("a", "b"), ("b", "é")], features={"a": 2, "b": 0.5, "é": 1.25}, dim=1)
    assert [row["dim_0"] for row in document["rows"]] == pytest.approx(expected.vectors[:, 0])
    assert document["provenance"]["inputs"] == {"features": "features.csv"}
    assert "the labels would be features" in command(*arguments, "--labels", "features.csv")[2]


@pytest.mark.parametrize(
    "arguments",
    [
        "detect karate --signal input.csv --summary sizes.csv -o input.csv",
        "detect karate --initial input.csv --summary input.csv",
        "sweep karate --truth input.csv --best input.csv",
        "embed karate --features input.csv --save-model input.csv",
        "fit input.csv erdos_renyi -o input.csv",
        "compare other.csv input.csv -o input.csv",
        "track other.csv input.csv -o input.csv",
    ],
)
def test_commands_reject_input_file_as_output(command, saved, arguments):
    input_file = saved("id,value\n0,1\n", "input.csv")
    assert "an input or output of this command already" in command(*arguments.split())[2]
    assert input_file.read_text() == "id,value\n0,1\n"


def test_detect_suggests_positive_flag_for_negative_weights(command, saved):
    saved(SIGNED_EDGES)
    assert "--positive" in command("detect", "edges.csv", "-m", "infomap")[2]


def test_detect_keeps_largest_component_of_positive_edges(command, saved):
    saved(SIGNED_EDGES)
    _, stdout, _ = command("detect", "edges.csv", "--positive", "--largest-component")
    assert [row[0] for row in parse_csv(stdout)[1:]] == ["x", "y", "z"]


def test_help_shows_algorithm_flags(command):
    status, stdout, _ = command("detect", "--method", "spectral", "--help")
    assert status == 0
    assert "--laplacian unnormalized|normalized|regularized" in stdout


def test_help_lists_generators(command):
    assert "small_world" in command("generate", "-h")[1]


def test_version_flag_prints_version(command):
    assert command("--version")[1] == f"fiedler {fd.__version__}\n"


def test_plugins_lists_implementations_and_disabled_plugins(command, monkeypatch):
    monkeypatch.setenv("FIEDLER_DISABLED_PLUGINS", "kronecker")
    listing = command("plugins")[1]
    assert ["detector", "girvan_newman", "networkx", "weighted"] in [line.split()[:4] for line in listing.splitlines()]
    assert "Disabled: kronecker" in listing


def test_config_reports_origin_of_setting(command, monkeypatch):
    monkeypatch.setenv("FIEDLER_DISABLED_PLUGINS", "kronecker")
    assert json.loads(command("config", "--json")[1])["disabled_plugins"]["origin"] == "FIEDLER_DISABLED_PLUGINS"


def test_detect_explain_lists_implementations(command):
    assert "igraph, from plugin 'leiden'" in command("detect", "karate", "--explain")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect karate --method lieden", "did you mean 'leiden'"),
        ("detect karate --resolutoin 2", "did you mean --resolution"),
        ("detect karate --resolution high", "resolution='high'"),
        ("detect karate --k 3", "choose one with --method"),
        ("detect karat", "did you mean 'karate'"),
        ("detect absent.csv", "absent.csv: no such file"),
        ("detect karate -o out.docx", "use one of .csv"),
        ("detect karate -o nowhere/out.csv", "no directory"),
        ("detect", "GRAPH"),
        ("generate erdos_renyi --n 4 --m 7", "from 0 to 6"),
        ("generate erdos --n 4", "erdos_renyi"),
        ("generate --n 4 erdos_renyi", "name the generator before --n"),
        ("detcet", "detect"),
    ],
)
def test_main_reports_user_error_in_one_line(command, arguments, message):
    status, stdout, stderr = command(*arguments.split())
    assert (status != 0, stdout, stderr.count("\n")) == (True, "", 1)
    assert message in stderr
