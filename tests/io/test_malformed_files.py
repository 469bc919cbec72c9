"""Corrupt and malicious files raise only fiedler's errors, within bounded time and memory."""

import gzip
import random
import sys
import warnings
import zipfile

import openpyxl
import pytest

import fiedler as fd
from tests.support import run_python

REPLACEMENT_BYTES = [
    b"",
    b"\n",
    b'"',
    b"[",
    b"]",
    b"<",
    b"{",
    b"-1",
    b"0",
    b"99999999999",
    b"1e999",
    b"\xff",
    b" ",
    b",",
    b"null",
    b"*",
    b"#",
    b"%",
]
HANDWRITTEN_FILES = {
    "sif": "a pp b c\nb pd c\nd\n",
    "dl": "dl n=3 nm=2 format=fullmatrix diagonal absent\nlabels:\na,b,c\ndata:\n1 0 1 2 0 2\n0 0 1 1 0 0\n",
    "dat": "dl nr=2 nc=2 format=edgelist2 labels embedded\ndata:\na x 2\nb y\n",
    "adjlist": "a b c\nb c\nd\n",
    "txt": "Title\n,a,b\na,0,1\nb,1,0\n",
    "el": "a b {}\nb c {'weight': 2}\n",
}


def mutate_bytes(data, rng):
    """Return ``data`` with one to three random byte ranges replaced."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        stop = len(data) if rng.random() < 0.1 else start + rng.choice([0, 1, 1, 2, 8])
        data = data[:start] + rng.choice([*REPLACEMENT_BYTES, data[rng.randrange(len(data) + 1) :][:12]]) + data[stop:]
    return data


@pytest.mark.parametrize(
    "extension",
    [
        "csv",
        "edges",
        "parquet",
        "gml",
        "graphml",
        "gexf",
        "json",
        "mtx",
        "net",
        "graph",
        "gml.gz",
        "xlsx",
        *HANDWRITTEN_FILES,
    ],
)
def test_read_raises_only_input_errors_for_mutated_files(extension, tmp_path):
    path = tmp_path / f"g.{extension}"
    rng = random.Random(0)
    if extension in HANDWRITTEN_FILES:
        path.write_text(HANDWRITTEN_FILES[extension])
    elif extension == "xlsx":
        book = openpyxl.Workbook()
        book.active.append([1, 2])
        book.save(path)
    else:
        graph = fd.Graph.from_edges(
            ["a", "b", "c"], ["b", "c", "a"], [1, 2, 30], nodes=list("abcd"), node_data={"x": range(4)}
        )
        with warnings.catch_warnings(action="ignore", category=fd.LossWarning):
            fd.write(graph, path)
    original_data = path.read_bytes()
    rejected_count = 0
    for _ in range(300):
        path.write_bytes(mutate_bytes(original_data, rng))
        try:
            fd.read(path)
        except fd.InputError:
            rejected_count += 1
    assert rejected_count > 10


def write_malicious_files(directory):
    """Write files that exhaust resources or declare XML entities, and return their names."""
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    (directory / "secret").write_text("hidden")
    graph = '<graphml><graph><node id="&{};"/></graph></graphml>'
    texts = {
        "huge.net": "*Vertices 1000000000000\n",
        "large.net": "*Vertices 2000000000\n",
        "huge.graph": "1000000000000 1\n",
        "huge.mtx": "%%MatrixMarket matrix coordinate pattern general\n1000000000000 1000000000000 1\n1 1\n",
        "deep.gml": "graph [ " + "a [ " * 1_000_000,
        "deep.json": "[" * 1_000_000,
        "deep.graphml": "<graphml>" + "<graph><node id='a'>" * 1_000_000,
        "deep.gexf": "<gexf>" + "<a>" * 5000 + "</a>" * 5000 + "<graph/></gexf>",
        "laughs.graphml": f'<!DOCTYPE graphml [<!ENTITY e0 "ha">{entities}]>' + graph.format("e12"),
        "outside.graphml": f'<!DOCTYPE graphml [<!ENTITY x SYSTEM "{(directory / "secret").as_uri()}">]>'
        + graph.format("x"),
    }
    for name, text in texts.items():
        (directory / name).write_text(text)
    (directory / "endless.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2_500_000) * 2000)
    with zipfile.ZipFile(directory / "endless.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 100_000_000)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(directory / "corner.xlsx")
    return [*texts, "endless.csv.gz", "endless.xlsx", "corner.xlsx"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_read_rejects_malicious_files_within_two_gigabytes(tmp_path):
    names = write_malicious_files(tmp_path)
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
        import fiedler as fd
        for name in {names}:
            try:
                print(fd.read(name))
            except fd.InputError as error:
                print("LimitError" if isinstance(error, fd.LimitError) else type(error).__name__, error)
    """
    messages = run_python(code, cwd=tmp_path, env={"OPENBLAS_NUM_THREADS": 1}).splitlines()
    for name, message in zip(names, messages, strict=True):
        assert message.startswith("FileError" if "entit" in message else "LimitError"), message
        assert name in message
        assert "hidden" not in message


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.graph", b"2 x\n2\n1\n", "the number of edges should be an integer"),
        ("g.mtx", b"%%MatrixMarket matrix coordinate real general\n2 2 x\n", "the number of entries should be"),
        ("g.csv", b"source,target\ra,b\rc,\xe9\r", "line 3: this is not UTF-8"),
    ],
)
def test_read_error_locates_invalid_field(name, content, message, tmp_path):
    path = tmp_path / name
    path.write_bytes(content)
    with pytest.raises(fd.FileError, match=message):
        fd.read(path)
