from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

import fiedler as fd
from tests.embedders.test_gnn import create_random_model
from tests.support import (
    load_citation_dataset,
    make_planted_partition,
    make_random_graph,
    run_python,
    to_dense_adjacency,
)

torch = pytest.importorskip("torch")
batches = pytest.importorskip("fiedler_plugins.embedders.gnn.training.batches")
get_full_batch_memory_limit = batches.get_full_batch_memory_limit

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")),
]
GRAPH, TRUE_LABELS = make_planted_partition(3, 150, internal_degree=10, noise_degree=2)
CLASS_MEANS = np.random.default_rng(0).normal(size=(3, 12))
NOISY_FEATURES = CLASS_MEANS[TRUE_LABELS] + np.random.default_rng(1).normal(0, 4, (450, 12))
TRAINING_LABELS = {node: "abc"[TRUE_LABELS[node]] for node in range(0, 450, 5)}


def compute_accuracy(embedding):
    return (embedding.predictions == np.array(list("abc"))[TRUE_LABELS]).mean()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("aggregator", ["mean", "sum", "gcn"])
@pytest.mark.parametrize("batch_size", [None, 32])
def test_supervised_gnn_outperforms_features_alone(aggregator, batch_size, device):
    baseline_accuracy = (
        LogisticRegression().fit(NOISY_FEATURES[::5], TRUE_LABELS[::5]).score(NOISY_FEATURES, TRUE_LABELS)
    )
    embedding = fd.embed(
        GRAPH,
        features=NOISY_FEATURES,
        labels=TRAINING_LABELS,
        aggregator=aggregator,
        batch_size=batch_size,
        epochs=40,
        device=device,
    )
    assert compute_accuracy(embedding) > max(0.85, baseline_accuracy + 0.15)
    assert embedding.details["loss"][-1] < embedding.details["loss"][0]
    assert np.allclose(embedding.probabilities.sum(axis=1), 1)
    assert embedding.classes.tolist() == ["a", "b", "c"]
    assert embedding.details["device"] == device


def test_supervised_gnn_skips_smoothing_for_labels_independent_of_graph():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(450, 4))
    embedding = fd.embed(GRAPH, features=features, labels={node: features[node, 0] > 0 for node in range(300)})
    assert embedding.details["smoothing"] == 0
    assert (embedding.predictions == (features[:, 0] > 0))[300:].mean() > 0.9


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("smoothing", "batch_size"), [(0, None), (3, None), (0, 50)])
def test_numpy_forward_pass_matches_training_loss(smoothing, batch_size, device):
    validation_labels = {node: "abc"[TRUE_LABELS[node]] for node in range(1, 450, 7) if node % 5}
    embedding = fd.embed(
        GRAPH,
        features=NOISY_FEATURES,
        labels=TRAINING_LABELS,
        validation=validation_labels,
        smoothing=smoothing,
        batch_size=batch_size,
        fanout=100,
        epochs=20,
        device=device,
    )
    loss = -np.log(embedding.probabilities[list(validation_labels), TRUE_LABELS[list(validation_labels)]]).mean()
    assert loss == pytest.approx(embedding.details["validation_loss"][embedding.details["best_epoch"]], rel=1e-4)


@pytest.mark.parametrize("aggregator", ["sum", "gcn"])
def test_gnn_sum_and_gcn_aggregators_match_formulas(aggregator):
    graph = make_random_graph(0, weighted=True, loops=True)
    model = create_random_model([12, 3], "identity")
    features = np.eye(12)
    matrix = to_dense_adjacency(graph)
    if aggregator == "gcn":
        matrix = matrix + np.eye(12)
        matrix = matrix / np.sqrt(np.outer(matrix.sum(1), matrix.sum(1)))
    expected = matrix @ model.neighbor_weights[0].T + model.self_weights[0].T
    assert np.allclose(fd.embed(graph, features=features, model=model, aggregator=aggregator).vectors, expected)


def train_on_random_labels(thread_count):
    labels = dict(enumerate(np.random.default_rng(0).integers(2, size=200).tolist()))
    registry = fd.Registry(fd.Config(threads=thread_count))
    return registry.embed(GRAPH, features=NOISY_FEATURES, labels=labels, patience=10, device="cpu")


def test_supervised_gnn_stops_early():
    details = train_on_random_labels(thread_count=1).details
    assert len(details["loss"]) == details["best_epoch"] + 10 < 300


def test_supervised_gnn_does_not_depend_on_thread_count():
    serial_vectors = train_on_random_labels(thread_count=1).vectors
    assert np.allclose(serial_vectors, train_on_random_labels(thread_count=2).vectors, atol=1e-3)


@pytest.mark.parametrize("thread_count", [1, 2])
def test_supervised_gnn_preserves_global_torch_state(thread_count):
    initial_rng_state = torch.get_rng_state()
    initial_thread_count = torch.get_num_threads()
    train_on_random_labels(thread_count)
    assert torch.equal(torch.get_rng_state(), initial_rng_state)
    assert torch.get_num_threads() == initial_thread_count


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("batch_size", [None, 128])
def test_unsupervised_gnn_separates_communities(batch_size, device):
    embedding = fd.embed(
        GRAPH, features=NOISY_FEATURES, training="unsupervised", batch_size=batch_size, epochs=20, device=device
    )
    assert (
        LogisticRegression(max_iter=1000)
        .fit(embedding.vectors[::5], TRUE_LABELS[::5])
        .score(embedding.vectors, TRUE_LABELS)
        > 0.85
    )
    assert embedding.details["loss"][-1] < embedding.details["loss"][0]
    assert embedding.predictions is None


def test_pooled_does_not_depend_on_node_order():
    model = fd.embed(fd.sample("karate"), "gnn").model
    graph = nx.karate_club_graph()
    reordered_graph = nx.Graph(list(graph.edges(data=True))[::-1])
    for reduction in ("mean", "sum", "max"):
        assert np.allclose(model.embed(graph).pooled(reduction), model.embed(reordered_graph).pooled(reduction))


FEATURE_TABLE = pd.DataFrame(
    {"id": range(450), "x": NOISY_FEATURES[:, 0], "town": np.array(["Oslo", "Rome", "Bern"])[TRUE_LABELS]}
)


@pytest.fixture(scope="module")
def table_embedding():
    return fd.embed(GRAPH, features=FEATURE_TABLE[::-1], labels=TRAINING_LABELS, epochs=30)


def test_load_model_reproduces_probabilities_with_reordered_columns(table_embedding, tmp_path):
    table_embedding.model.save(tmp_path / "model.safetensors")
    model = fd.load_model(tmp_path / "model.safetensors")
    embedding = fd.embed(GRAPH, features=FEATURE_TABLE[["town", "id", "x"]], model=model)
    assert np.array_equal(embedding.probabilities, table_embedding.probabilities)


def test_saved_model_classifies_new_nodes_without_pytorch(table_embedding, tmp_path):
    table_embedding.model.save(tmp_path / "model.safetensors")
    (tmp_path / "new.csv").write_text("town,id,x\nBern,p,0\nBern,q,0\nParis,r,0\n")
    code = """
        import sys
        sys.modules["torch"] = None
        import fiedler as fd
        model = fd.load_model("model.safetensors")
        print(*fd.embed([("p", "q"), ("q", "r")], features="new.csv", model=model).predictions)
        try:
            fd.embed([(0, 1)], labels={0: "a", 1: "b"})
        except fd.UnsupportedError as error:
            print(error)
    """
    assert run_python(code, cwd=tmp_path).splitlines() == [
        "c c c",
        'training needs PyTorch; in a clone of fiedler, run: pip install ".[torch]"',
    ]


def test_load_model_reads_format_1():
    """The file has one layer with W = I, B = 2 I and a bias of (1, -1), and a head with one class per axis."""
    model = fd.load_model(Path(__file__).with_name("format_1.safetensors"))
    embedding = fd.embed([("a", "b")], features=pd.DataFrame({"id": ["a", "b"], "kind": ["x", "y"]}), model=model)
    assert embedding.vectors.tolist() == [[3, 0], [2, 1]]
    assert embedding.predictions.tolist() == ["first", "first"]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda contents: contents[:-4], "truncated"),
        (lambda contents: contents[:-1] + b"\x01", "checksum"),
        (lambda contents: contents.replace(b'format":"1', b'format":"9'), "upgrade"),
    ],
    ids=["truncated", "modified", "newer format"],
)
def test_load_model_rejects_corrupt_file(tmp_path, corrupt, message):
    path = tmp_path / "model"
    create_random_model([2, 3]).save(path)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(fd.FileError, match=message):
        fd.load_model(path)


def test_load_model_rejects_other_safetensors_file(tmp_path):
    path = tmp_path / "model"
    save_file({"x": np.zeros(1)}, path)
    with pytest.raises(fd.FileError, match="not a fiedler model"):
        fd.load_model(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"features": FEATURE_TABLE.assign(x=FEATURE_TABLE.x.mask(FEATURE_TABLE.id == 7))},
            "'x' is missing for 1 node: 7",
        ),
        ({"features": FEATURE_TABLE[1:]}, "lacks 1 node: 0"),
        ({"labels": {0: "a", 1: "a"}}, "two classes"),
        ({"labels": {0: "a", "nobody": "b"}}, "'nobody'"),
        ({"labels": TRAINING_LABELS, "validation": TRAINING_LABELS}, "different nodes"),
        ({"labels": TRAINING_LABELS, "training": "unsupervised"}, "supervised"),
        ({"labels": TRAINING_LABELS, "device": "abacus"}, "device='abacus'"),
    ],
)
def test_gnn_rejects_invalid_training_inputs(options, message):
    with pytest.raises(fd.InputError, match=message):
        fd.embed(GRAPH, "gnn", **options)


@pytest.fixture
def embed_command(command):
    """A function that runs ``embed`` on the test graph and its features, which are written to CSV files."""
    fd.write(GRAPH, "edges.csv")
    FEATURE_TABLE.to_csv("people.csv", index=False)
    return partial(command, "embed", "edges.csv", "--features", "people.csv")


def test_embed_command_trains_saves_and_applies_model(embed_command):
    pd.Series(TRAINING_LABELS, name="label").rename_axis("id").to_csv("labels.csv")
    status, _, _ = embed_command(
        "--labels", "labels.csv", "--epochs", 20, "--save-model", "m.safetensors", "-o", "trained.npz"
    )
    assert status == 0
    embed_command("--model", "m.safetensors", "-o", "applied.parquet")
    applied = pd.read_parquet("applied.parquet")
    with np.load("trained.npz") as trained:
        assert trained["nodes"].tolist() == list(range(450))
        assert trained["prediction"].tolist() == applied["prediction"].tolist()
        assert np.array_equal(trained["vectors"], applied.filter(like="dim_"))


def test_embed_command_rejects_same_file_for_features_and_labels(embed_command):
    _, _, stderr = embed_command("--labels", "people.csv")
    assert "one file" in stderr


def test_supervised_gnn_reaches_accuracy_on_cora():
    dataset = load_citation_dataset("cora")
    labels, validation = (
        {node: dataset.labels[node] for node in nodes.tolist()} for nodes in (dataset.train, dataset.val)
    )
    embedding = fd.embed(dataset.graph, features=dataset.features, labels=labels, validation=validation)
    assert (embedding.predictions == dataset.labels)[dataset.test].mean() > 0.81


def test_get_full_batch_memory_limit_queries_only_cuda_devices(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (1000, 4000))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 0)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 0)
    assert get_full_batch_memory_limit(torch.device("cuda")) == 500
    assert get_full_batch_memory_limit(torch.device("mps")) == get_full_batch_memory_limit(torch.device("cpu")) > 500


def test_get_full_batch_memory_limit_counts_cached_memory_as_free(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (1000, 4000))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 2500)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 500)
    assert get_full_batch_memory_limit(torch.device("cuda")) == 1500


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_get_full_batch_memory_limit_is_unchanged_by_freed_tensor():
    device = torch.device("cuda")
    initial_limit = get_full_batch_memory_limit(device)
    torch.empty(int(initial_limit), dtype=torch.uint8, device=device)
    assert get_full_batch_memory_limit(device) == pytest.approx(initial_limit, rel=0.02)


LABELS_WITH_MINUS_ONE = [0, 0] + [-1] * 30 + [1, 1]


def test_gnn_minus_one_unknown_drops_those_labels():
    graph = fd.sample("karate")
    embedding = fd.embed(graph, labels=LABELS_WITH_MINUS_ONE, minus_one="unknown", epochs=3)
    expected = fd.embed(graph, labels={0: 0, 1: 0, 32: 1, 33: 1}, epochs=3)
    assert np.array_equal(embedding.vectors, expected.vectors)


def test_gnn_minus_one_class_keeps_those_labels():
    embedding = fd.embed(fd.sample("karate"), labels=LABELS_WITH_MINUS_ONE, minus_one="class", epochs=1)
    assert embedding.classes.tolist() == [-1, 0, 1]


def test_gnn_accepts_plus_and_minus_one_as_binary_classes():
    assert fd.embed(fd.sample("karate"), labels=[-1, 1] * 17, epochs=1).classes.tolist() == [-1, 1]
