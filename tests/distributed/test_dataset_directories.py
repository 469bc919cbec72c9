"""Dataset directories give the same graph in memory and distributed, or the same error."""

import os
import sys

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import fiedler as fd
from tests.distributed.support import write_dataset
from tests.distributed.test_distributed_read import (
    AMOUNTS,
    MIRRORED_COLUMNS,
    UNWEIGHTED_COLUMNS,
    assert_matches_in_memory,
    read_distributed,
)
from tests.support import run_python, to_ordered_edge_dict

both_readers = pytest.mark.parametrize("read", [fd.read, read_distributed])
both_formats = pytest.mark.parametrize("extension", ["parquet", "csv"])


def write_part(directory, columns, extension="parquet"):
    directory.mkdir(parents=True, exist_ok=True)
    write = pq.write_table if extension == "parquet" else pyarrow.csv.write_csv
    write(pa.table(columns), directory / f"part-0.{extension}")


def write_partitions(root, names, extension="parquet"):
    """Write the edge ``i - 100`` into the ``i``-th of the directories ``names``."""
    for index, name in enumerate(names):
        write_part(root / name, {"source": [index], "target": [100]}, extension)
    return root


@both_formats
def test_read_follows_symlinked_partition(extension, tmp_path):
    root = write_partitions(tmp_path / "table", ["day=1"], extension)
    write_part(tmp_path / "archive", {"source": [7], "target": [8]}, extension)
    (root / "day=2").symlink_to(tmp_path / "archive")
    assert list(assert_matches_in_memory(root).nodes) == [0, 7, 8, 100]


@both_readers
@pytest.mark.parametrize(("target", "message"), [("gone", "link to nothing"), ("day=1", "twice"), (".", "twice")])
def test_read_rejects_broken_or_duplicate_symlink(read, target, message, tmp_path):
    write_partitions(tmp_path, ["day=1"])
    (tmp_path / "day=2").symlink_to(tmp_path / target)
    with pytest.raises(fd.FileError, match=message):
        read(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_read_rejects_unreadable_partition(tmp_path):
    write_partitions(tmp_path / "table", ["day=1", "day=2"])
    (tmp_path / "table" / "day=2").chmod(0)
    tmp_path.chmod(0o755)
    code = f"""
        import os, fiedler as fd
        registry = fd.Registry()
        if {os.geteuid() == 0}:  # Permissions don't bind root.
            os.seteuid(65534)
        try:
            registry.read("table")
        except fd.FileError as error:
            print(error)
    """
    message = run_python(code, cwd=tmp_path)
    (tmp_path / "table" / "day=2").chmod(0o755)
    assert message.endswith("day=2: permission denied")


@both_readers
@both_formats
def test_read_rejects_default_partition_as_id(read, extension, tmp_path):
    for name in ("source=a", "source=__HIVE_DEFAULT_PARTITION__"):
        write_part(tmp_path / name, {"target": ["x", "y"]}, extension)
    with pytest.raises(fd.FileError, match=r"__HIVE_DEFAULT_PARTITION__.*'source' has no id"):
        read(tmp_path)


@both_formats
def test_read_takes_default_partition_as_missing_attribute(extension, tmp_path):
    write_partitions(tmp_path, ["region=EU", "region=__HIVE_DEFAULT_PARTITION__"], extension)
    assert fd.read(tmp_path).edge_data["region"].tolist() == ["EU", None]


@both_formats
@pytest.mark.parametrize("months", [["9", "10"], ["09", "10"]])
def test_filter_edges_compares_partition_values_as_numbers(extension, months, tmp_path):
    write_partitions(tmp_path, [f"month={month}" for month in months], extension)
    assert to_ordered_edge_dict(fd.read(tmp_path).filter_edges("month>=10")) == {(1, 100): 1}


@both_formats
def test_read_preserves_partition_id_text(extension, tmp_path):
    for name in ("source=007", "source=7", "source=a%2Fb"):
        write_part(tmp_path / name, {"target": ["x"], "weight": [2]}, extension)
    assert list(assert_matches_in_memory(tmp_path).nodes) == ["007", "7", "a/b", "x"]


@both_formats
def test_read_accepts_partition_key_with_leading_underscore(extension, tmp_path):
    write_partitions(tmp_path, ["_day=a", "_day=b"], extension)
    assert assert_matches_in_memory(tmp_path).n_edges == 2
    assert fd.read(tmp_path).edge_data["_day"].tolist() == ["a", "b"]


def test_read_does_not_take_partition_as_weight_without_header(tmp_path):
    for day, text in ((5, '"a\nb",c\nc,d\n'), (6, "d,e\n")):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}" / "part-0.csv").write_text(text)
    graph = fd.read(tmp_path, header=False)
    assert (graph.weighted, graph.edge_data["day"].tolist()) == (False, [5, 5, 6])


@both_formats
def test_as_graph_accepts_dataset_as_node_table(extension, tmp_path):
    for node, region in enumerate(["EU", "US"]):
        write_part(tmp_path / f"region={region}", {"id": [node], "age": [30 + node]}, extension)
    graph = fd.as_graph([(0, 1)], nodes=tmp_path)
    assert {name: values.tolist() for name, values in graph.node_data.items()} == {
        "age": [30, 31],
        "region": ["EU", "US"],
    }


@both_readers
@pytest.mark.parametrize(
    ("marker", "read_path", "format_name"),
    [
        ("metadata/00001-a.metadata.json", "data", "Iceberg"),
        ("metadata/v2.metadata.json", ".", "Iceberg"),
        ("metadata/v2.metadata.json", "data/day=1", "Iceberg"),
        ("data/_spark_metadata/0", "data", "Streaming"),
        ("data/_delta_log/0.json", "data/day=1", "Delta"),
        ("data/_delta_log/0.json", ".", "Delta"),
        ("data/day=1/_temporary/0", "data", "still writing"),
    ],
)
def test_read_error_names_managed_table_format(read, marker, read_path, format_name, tmp_path):
    write_partitions(tmp_path / "data", ["day=1"])
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).touch()
    with pytest.raises(fd.FileError, match=format_name):
        read(tmp_path / read_path)


def test_generate_to_and_read_accept_file_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = (tmp_path / "out 1").as_uri()
    shards = fd.generate_to(url, "erdos_renyi", n=50, p=0.2, seed=1)
    assert [path.name for path in tmp_path.iterdir()] == ["out 1"]
    assert fd.read(url).n_edges == shards.n_edges


def test_generate_to_rejects_remote_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fd.FileError, match="s3:// is not a local path"):
        fd.generate_to("s3://bucket/out", "erdos_renyi", n=50, p=0.2, seed=1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("repeats", ["sum", "max", "min"])
@pytest.mark.parametrize("directed", [None, True])
def test_distributed_read_reduces_repeats_as_in_memory(repeats, directed, tmp_path):
    assert_matches_in_memory(
        write_dataset(tmp_path, UNWEIGHTED_COLUMNS | {"weight": AMOUNTS + 1}), repeats=repeats, directed=directed
    )


@both_readers
def test_read_rejects_partly_mirrored_dataset(read, tmp_path):
    write_dataset(tmp_path, {name: values[:-3] for name, values in MIRRORED_COLUMNS.items()})
    with pytest.raises(fd.InputError, match='repeats="max"'):
        read(tmp_path)


@both_readers
def test_read_rejects_different_currencies_across_files(read, tmp_path):
    for name, amount in (("a.csv", "$5.00"), ("b.csv", "\u00a35.00")):
        (tmp_path / name).write_text(f"source,target,weight\nx,y,{amount}\n", encoding="utf-8")
    with pytest.raises(fd.FileError, match="one currency"):
        read(tmp_path)
