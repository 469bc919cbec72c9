"""A text that is parsed in many small chunks and blocks gives the same graph as in one."""

import csv
import io

import numpy as np
import pytest

import fiedler as fd
from fiedler.graph import factorize
from fiedler.io.tables import cells, text_columns
from tests.support import to_edge_dict

ID_FACTORIES = {
    "small numbers": lambda n: n + 1,
    "wide numbers": lambda n: n if n < 55 else n * 10**12,
    "at the int32 limit": lambda n: (2**31 - 30 + n) * (-1) ** n,
    "words": lambda n: f"acct é{n}",
    "quotes and line ends": lambda n: f'say "{n}",\n{n % 3}\n"\n' + "x" * (n % 7) ** 3 + ".",
}


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch):
    monkeypatch.setattr(cells, "_CHUNK_BYTES", 64)
    monkeypatch.setattr(text_columns, "_ROWS_PER_TASK", 30)
    monkeypatch.setattr(factorize, "_IDS_PER_TASK", 50)


@pytest.mark.parametrize("id_type", ID_FACTORIES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_read_preserves_every_row_across_chunks(id_type, line_end, saved):
    make_id = ID_FACTORIES[id_type]
    pairs = sorted({tuple(pair) for pair in np.random.default_rng(0).integers(60, size=(400, 2)).tolist()}, key=max)
    expected = {(make_id(source), make_id(target)): 1 + index / 4 for index, (source, target) in enumerate(pairs)}
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator=line_end)
    writer.writerow(("note", "source", "target", "weight"))
    writer.writerows(("-", *pair, weight) for pair, weight in expected.items())
    assert to_edge_dict(fd.read(saved(buffer.getvalue().encode(), "g.csv"), directed=True)) == expected


def test_read_merges_escaped_and_unescaped_quotes_in_ids(saved):
    rows = "".join(f'{n}",hub\n"{n}""",other\n' for n in range(200))
    assert fd.read(saved("source,target\n" + rows, "g.csv")).n_nodes == 202


@pytest.mark.parametrize(
    ("row", "message"),
    [("7,8,n/a", "line 302: weight .n/a"), ("7,8", "line 302: 2 cells"), ('"7,8,1', "line 302: the quote")],
)
def test_read_error_names_line_in_later_chunk(row, message, saved):
    rows = "".join(f"{n},{n + 1},2\n" for n in range(300))
    with pytest.raises(fd.FileError, match=message):
        fd.read(saved(f"source,target,weight\n{rows}{row}\n{rows}", "g.csv"))
