"""A distributed read gives the same graph as a read of the same files in memory."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fiedler as fd
from fiedler.distributed import graph
from fiedler.distributed.cluster import Cluster
from fiedler.distributed.loading import load_distributed_graph
from fiedler.distributed.read_plan import plan_read
from tests.distributed.support import write_dataset
from tests.support import to_edge_dict

RNG = np.random.default_rng(0)
ENDPOINTS = RNG.integers(40, size=(2, 600))
AMOUNTS = RNG.integers(4, size=600) / 2
IDS_BY_TYPE = {
    "small": np.arange(40),
    "64-bit": RNG.integers(-(2**63), 2**63, 40),
    "unsigned": RNG.integers(2**62, 2**64, 40, np.uint64),
    "text": np.array([f"\u00e9 {number}," for number in range(40)]),
    "padded": np.array([f"{number:03}" for number in range(80, 120)]),
}
UNWEIGHTED_COLUMNS = {"source": ENDPOINTS[0], "target": ENDPOINTS[1]}
MIRRORED_COLUMNS = {"source": ENDPOINTS.ravel(), "target": ENDPOINTS[::-1].ravel(), "weight": np.tile(AMOUNTS, 2)}


@pytest.fixture(autouse=True)
def use_small_shards(monkeypatch):
    monkeypatch.setattr(graph, "_MAX_ENTRIES_PER_TASK", 256)


def read_distributed(path, **options):
    return load_distributed_graph(plan_read(fd.Registry().catalog, path, fd.ReadOptions(**options)), Cluster())


def assert_matches_in_memory(path, **options):
    """Assert that the distributed and in-memory reads of ``path`` agree, and return the distributed graph."""
    distributed_graph = read_distributed(path, **options)
    expected = fd.read(path, **options)
    matrix = np.zeros((expected.n_nodes, expected.n_nodes))
    for bucket in distributed_graph.parts.buckets:
        for shard in bucket:
            weights = shard.weights if len(shard.weights) else 1
            np.add.at(matrix, (np.repeat(shard.nodes, shard.lengths), shard.indices), weights)
    assert list(distributed_graph.nodes) == list(expected.nodes)
    assert distributed_graph.summary == expected.summary
    assert sum(note.count for note in distributed_graph.history) == sum(note.count for note in expected.history)
    if options.get("directed") is not False:
        assert sorted(map(str, distributed_graph.history)) == sorted(expected.notes)
    assert np.array_equal(matrix, expected.without_loops().symmetrized().adjacency.toarray())
    assert np.array_equal(
        [*distributed_graph.strengths, distributed_graph.loops], [*expected.strengths, expected.loops]
    )
    return distributed_graph


@pytest.mark.parametrize("extension", ["parquet", "csv"])
@pytest.mark.parametrize("id_type", IDS_BY_TYPE)
def test_distributed_read_supports_each_id_type(tmp_path, extension, id_type):
    graph = assert_matches_in_memory(
        write_dataset(
            tmp_path, {"src": IDS_BY_TYPE[id_type][ENDPOINTS[0]], "dst": IDS_BY_TYPE[id_type][ENDPOINTS[1]]}, extension
        )
    )
    assert list(graph.nodes) == sorted(IDS_BY_TYPE[id_type].tolist())
    assert len(graph.parts.buckets) > 2


@pytest.mark.parametrize("extension", ["parquet", "csv"])
@pytest.mark.parametrize("directed", [None, True])
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (UNWEIGHTED_COLUMNS, {}),
        (UNWEIGHTED_COLUMNS, {"repeats": "count"}),
        (UNWEIGHTED_COLUMNS | {"weight": AMOUNTS}, {}),
        (UNWEIGHTED_COLUMNS | {"weight": AMOUNTS - 0.5}, {}),
        (UNWEIGHTED_COLUMNS | {"weight": AMOUNTS}, {"weight": None}),
        ({"amount": AMOUNTS, "a": ENDPOINTS[0], "b": ENDPOINTS[1]}, {"source": "b", "target": "a", "weight": "amount"}),
        (MIRRORED_COLUMNS, {}),
    ],
)
def test_distributed_read_applies_weight_repeats_and_direction_options(tmp_path, extension, directed, columns, options):
    assert_matches_in_memory(write_dataset(tmp_path, columns, extension), directed=directed, **options)


def test_distributed_read_parses_integers_only_if_all_ids_are_integers(tmp_path):
    (tmp_path / "part-0.csv").write_text("1,2\n2,10\n")
    (tmp_path / "part-1.csv").write_text("")
    (tmp_path / "part-2.csv.gz").write_bytes(gzip.compress(b"2,007\n"))
    assert list(assert_matches_in_memory(tmp_path).nodes) == ["007", "1", "10", "2"]


@pytest.mark.parametrize("name", ["edges.parquet", "edges.csv", "edges.tsv"])
@pytest.mark.parametrize("directed", [None, True, False])
def test_distributed_read_splits_single_file(tmp_path, name, directed):
    node_count = 43 if "parquet" in name else 40  # The Parquet file has three isolated nodes.
    graph = fd.Graph.from_edges(*ENDPOINTS, AMOUNTS + 1, nodes=range(node_count), directed=directed is False)
    fd.Registry().save(graph, tmp_path / name)
    assert_matches_in_memory(tmp_path / name, directed=directed)


def test_distributed_read_supports_row_groups_and_partitions(tmp_path):
    for source in range(3):
        (tmp_path / f"source=n{source}").mkdir()
        table = pa.table({"target": [f"n{number}" for number in ENDPOINTS[1]]})
        pq.write_table(table, tmp_path / f"source=n{source}" / "part-00007.parquet", row_group_size=100)
    assert assert_matches_in_memory(tmp_path).n_nodes == 40


BLOCK_MODEL_PARAMS = {"sizes": [30, 30], "p_in": 0.1, "p_out": 0.01, "degrees": [0, *[1] * 59], "seed": 1}


@pytest.fixture
def shards(tmp_path):
    """Three shards of a graph in which node 0 is isolated."""
    return fd.generate_to(tmp_path, "block_model", shards=3, **BLOCK_MODEL_PARAMS)


def test_read_shards_keeps_isolated_nodes(shards):
    assert all(map(np.array_equal, fd.read(shards).csr, fd.generate("block_model", **BLOCK_MODEL_PARAMS).csr))
    assert assert_matches_in_memory(shards.path).degrees[0] == 0


def test_distributed_read_names_missing_shard(shards):
    shards.files[2].unlink()
    with pytest.raises(fd.FileError, match="part-00002"):
        read_distributed(shards.path)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-3])


def replace_with_other_table(path):
    write_dataset(path.parent / "_other", {"x": [1, 2, 3], "y": [1, 2, 3]}, path.suffix[1:])
    (path.parent / "_other" / path.name).replace(path)


def replace_with_missing_id(path):
    write_dataset(path.parent / "_other", {"source": [1, 2, 3] * 2, "target": [1, 2, 3, None, 1, 1]}, path.suffix[1:])
    (path.parent / "_other" / path.name).replace(path)


@pytest.mark.parametrize("extension", ["parquet", "csv"])
@pytest.mark.parametrize("read", [read_distributed, fd.read])
@pytest.mark.parametrize("damage_file", [Path.unlink, truncate_file, replace_with_other_table, replace_with_missing_id])
def test_read_error_names_missing_or_damaged_file(tmp_path, extension, read, damage_file):
    damage_file(write_dataset(tmp_path, UNWEIGHTED_COLUMNS, extension) / f"part-00001-c000.{extension}")
    with pytest.raises(fd.FileError, match="part-00001"):
        read(tmp_path)


def test_distributed_read_allows_gap_with_gaps_option(tmp_path):
    (write_dataset(tmp_path, UNWEIGHTED_COLUMNS) / "part-00001-c000.parquet").unlink()
    assert_matches_in_memory(tmp_path, gaps=True)


def test_distributed_read_detects_missing_last_file_by_checksum(tmp_path):
    (write_dataset(tmp_path, UNWEIGHTED_COLUMNS) / "part-00001-c000.parquet").unlink()
    for number in (0, 2, 3):
        (tmp_path / f".part-{number:05}-c000.parquet.crc").touch()
    with pytest.raises(fd.FileError, match=r"part-00003-c000\.parquet is missing"):
        read_distributed(tmp_path)


def test_distributed_read_names_file_deleted_after_planning(tmp_path):
    plan = plan_read(fd.Registry().catalog, write_dataset(tmp_path, UNWEIGHTED_COLUMNS), fd.ReadOptions())
    (tmp_path / "part-00002-c000.parquet").unlink()
    with pytest.raises(fd.FileError, match=r"part-00002.*every worker"):
        load_distributed_graph(plan, Cluster())


def test_distributed_read_rejects_repeated_rows_with_ignored_amounts(tmp_path):
    columns = {"source": [1, 2, 1], "target": [2, 3, 2], "amount": [5.5, 1.5, 2.5]}
    with pytest.raises(fd.FileError, match="'amount' would be ignored"):
        read_distributed(write_dataset(tmp_path, columns))


def write_text_files(directory, text_by_name):
    for name, text in text_by_name.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.mark.parametrize(("first", "second"), [("1.000,5", "3.000"), ("1,5", "1,125"), ("1,000.5", "1,125")])
def test_distributed_read_uses_one_decimal_mark_for_all_files(tmp_path, first, second):
    header = "source;target;weight\n"
    assert_matches_in_memory(
        write_text_files(tmp_path, {"a.csv": f"{header}a;b;{first}\n", "b.csv": f"{header}b;c;{second}\n"})
    )


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [("1,2,3.000", '2,3,"1.000,5"', "decimal commas"), ("1,2,1", "1,3.0,1", "form"), ("a,b,1", "1,1e+05,1", "form")],
)
def test_distributed_read_rejects_inconsistent_number_formats(tmp_path, first, second, message):
    header = "source,target,weight\n"
    with pytest.raises(fd.FileError, match=message):
        read_distributed(write_text_files(tmp_path, {"a.csv": f"{header}{first}\n", "b.csv": f"{header}{second}\n"}))


@pytest.mark.parametrize("read", [read_distributed, fd.read])
@pytest.mark.parametrize(("rows", "header"), [("1,2\n2,3\n", "left,right"), ("a,b\nb,a\n", "source,target")])
def test_read_rejects_header_in_later_file_only(tmp_path, read, rows, header):
    write_text_files(tmp_path, {"a.csv": rows, "b.csv": f"{header}\n{rows}"})
    with pytest.raises(fd.FileError, match=r"b\.csv line 1: .* looks like a header, and .*a\.csv has none"):
        read(tmp_path)
    assert set(header.split(",")) <= set(read(tmp_path, header=False).nodes)


def test_read_accepts_header_only_first_file(tmp_path):
    write_text_files(tmp_path, {"a.csv": "source,target\n", "b.csv": "1,2\n2,3\n"})
    assert list(fd.read(tmp_path).nodes) == [1, 2, 3]


def test_distributed_read_rejects_header_only_first_file(tmp_path):
    write_text_files(tmp_path, {"a.csv": "source,target\n", "b.csv": "1,2\n2,3\n"})
    with pytest.raises(fd.FileError, match="add a header to every file"):
        read_distributed(tmp_path)


@pytest.mark.parametrize("padding", range(4))
@pytest.mark.parametrize("large_file_name", ["a.csv", "b.csv"])
def test_read_head_never_ends_inside_quoted_cell(tmp_path, large_file_name, padding):
    rows = f'"z","d"\n"c{"c" * 2 * padding}","d"\n' + '"x\ny","z"\n' * 8000
    write_text_files(tmp_path, {"a.csv": '"p","q"\n"q","r"\n', "b.csv": '"p","q"\n"q","r"\n', large_file_name: rows})
    assert fd.read(tmp_path).n_edges == 5


@pytest.mark.parametrize("read", [read_distributed, fd.read])
def test_read_ignores_quote_in_comment(tmp_path, read):
    rows = '# a,"b\n' + "".join(f"n{index} n{index + 1}\n" for index in range(12_000))
    assert read(write_text_files(tmp_path, {"a.txt": rows, "b.txt": rows})).n_edges == 12_000


@pytest.mark.parametrize("read", [read_distributed, fd.read])
def test_read_rejects_mixed_text_and_parquet_files(tmp_path, read):
    (write_dataset(tmp_path, UNWEIGHTED_COLUMNS) / "more.csv").write_text("source,target\n1,2\n")
    with pytest.raises(fd.FileError, match=r"c000\.parquet and more\.csv have different formats"):
        read(tmp_path)


@pytest.mark.parametrize("line_end", ["\r", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("preamble", [[], ["# exported"], ["Payments", ""]])
def test_read_accepts_each_line_end_and_titles_in_every_file(tmp_path, line_end, preamble):
    for number, rows in enumerate([[], ["a,b", "b,c"], ["c,d"]]):
        (tmp_path / f"part-{number}.csv").write_bytes(line_end.join([*preamble, "source,target", *rows, ""]).encode())
    assert to_edge_dict(fd.read(tmp_path)) == {frozenset(pair): 1 for pair in ("ab", "bc", "cd")}
    if not preamble:
        assert_matches_in_memory(tmp_path)


def test_distributed_read_converts_consistent_float_ids_to_integers(tmp_path):
    texts = {"a.csv": "source,target\n1,2.0\n", "b.csv": "source,target\n2,3.0\n"}
    assert list(assert_matches_in_memory(write_text_files(tmp_path / "text", texts)).nodes) == [1, 2, 3]


def test_distributed_read_converts_decimal_ids_to_integers(tmp_path):
    decimals = {name: pa.array(ids).cast(pa.decimal128(38)) for name, ids in UNWEIGHTED_COLUMNS.items()}
    assert list(read_distributed(write_dataset(tmp_path / "decimals", decimals)).nodes) == list(range(40))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["data_0.csv", "data_2.csv"], "data_1 is missing"),
        (["edges-000000000000.csv", "edges-000000000002.csv"], "edges-000000000001 is missing"),
        (["a.csv", "README"], "README has no extension"),
    ],
)
def test_distributed_read_names_missing_warehouse_file_or_extra_file(tmp_path, names, message):
    with pytest.raises(fd.FileError, match=message):
        read_distributed(write_text_files(tmp_path, dict.fromkeys(names, "1,2\n2,3\n")))


def test_negative_weight_message_halves_mirrored_weight(tmp_path):
    path = tmp_path / "edges.parquet"
    pq.write_table(pa.table({"source": [0, 1, 1, 2], "target": [1, 0, 2, 1], "weight": [-3.0, -3.0, 1.0, 1.0]}), path)
    assert "has -3)" in read_distributed(path).describe_negative_weights()
