"""Generating a graph as a directory of Parquet shards."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import fiedler as fd
from tests.support import get_graph_signature

KRONECKER = {"model": "kronecker", "initiator": [[0.99, 0.6], [0.6, 0.3]], "power": 13}


@pytest.mark.parametrize("shards", [1, 3, 11])
@pytest.mark.parametrize(
    "params",
    [
        KRONECKER,
        KRONECKER | {"initiator": [[0.9, 0.7], [0.5, 0.3]], "self_loops": True},
        {"model": "erdos_renyi", "n": 3000, "p": 0.01},
        {"model": "erdos_renyi", "n": 50, "p": 0.01, "directed": True},
        {"model": "erdos_renyi", "n": 0, "p": 0},
    ],
)
def test_generate_to_matches_in_memory_graph(tmp_path, params, shards):
    shard_set = fd.generate_to(tmp_path, **params, seed=4, shards=shards)
    expected = fd.generate(**params, seed=4)
    assert get_graph_signature(fd.read(tmp_path)) == get_graph_signature(expected)
    assert pq.read_table(tmp_path).num_rows == shard_set.n_edges == expected.n_edges
    assert len(shard_set.files) == shards


def test_generate_to_regenerates_only_invalid_shards_with_same_seed(tmp_path):
    paths = fd.generate_to(tmp_path, **KRONECKER, shards=4).files
    contents = [path.read_bytes() for path in paths]
    first_inode = paths[0].stat().st_ino
    paths[1].unlink()
    paths[2].write_bytes(contents[2][:-20])
    with pytest.raises(fd.FileError, match="missing or damaged"):
        fd.read(tmp_path)
    (tmp_path / "_manifest.json").unlink()
    with pytest.raises(fd.FileError, match="incomplete"):
        fd.read(tmp_path)

    assert fd.generate_to(tmp_path, **KRONECKER).made == 2
    assert [path.read_bytes() for path in paths] == contents
    assert paths[0].stat().st_ino == first_inode


def test_read_detects_flipped_bit(tmp_path):
    (path,) = fd.generate_to(tmp_path, **KRONECKER, seed=0).files
    data = bytearray(path.read_bytes())
    data[500] ^= 1
    path.write_bytes(data)
    with pytest.raises(fd.FileError, match="damaged"):
        fd.read(tmp_path)


@pytest.mark.parametrize("overrides", [{"seed": 2}, {"shards": 3}, {"power": 12}])
def test_generate_to_rejects_directory_of_different_shard_set(tmp_path, overrides):
    fd.generate_to(tmp_path / "set", **KRONECKER, seed=1, shards=2)
    with pytest.raises(fd.InputError, match="another set"):
        fd.generate_to(tmp_path / "set", **KRONECKER | overrides)


def test_generate_to_rejects_directory_with_unrelated_files(tmp_path):
    fd.generate_to(tmp_path / "set", **KRONECKER, seed=1, shards=2)
    with pytest.raises(fd.InputError, match="other files"):
        fd.generate_to(tmp_path, **KRONECKER)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (KRONECKER | {"sampling": "ball_dropping"}, "exact"),
        ({"model": "erdos_renyi", "n": 5, "m": 5}, "p=0.5"),
        ({"model": "small_world", "n": 9, "k": 2, "p": 0}, "erdos_renyi, kronecker can"),
    ],
)
def test_generate_to_rejects_model_without_sharding(tmp_path, params, message):
    with pytest.raises(fd.UnsupportedError, match=message):
        fd.generate_to(tmp_path / "set", **params)
    assert not (tmp_path / "set").exists()


def test_read_supports_shard_format_1():
    graph = fd.read(Path(__file__).with_name("shards_format_1"))
    assert (graph.n_nodes, graph.n_edges, graph.directed, graph.provenance.seed) == (4, 12, True, 1)


def test_generate_command_writes_readable_shards(command):
    status, stdout, _ = command("generate", "erdos_renyi", "--n", 10, "--p", 1, "-o", "set", "--shards", 2, "--json")
    assert (status, json.loads(stdout)["n_edges"]) == (0, 45)
    assert "10 nodes, 45 edges" in command("detect", "set")[2]
