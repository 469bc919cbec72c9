"""For every reader: a document whose edges were moved, renamed or permuted gives the same graph, or an error."""

import json
import random

import networkx as nx
import openpyxl
import pandas as pd
import pytest

import fiedler as fd
from tests.support import to_edge_dict

SECTION_NAMES = ["links", "ties", "relations", "arcs", "connections", "Edges", "rows", "e"]
ENDPOINT_NAMES = [
    ("from", "to"),
    ("start", "end"),
    ("u", "v"),
    ("a", "b"),
    ("head", "tail"),
    ("Source", "Target"),
    ("x", "y"),
]


class RandomDocument:
    """A connected graph on the nodes 1..node_count, and random changes to its document. A third have no change."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.rng = rng
        self.node_count = rng.randint(12, 20)
        pairs = nx.connected_watts_strogatz_graph(self.node_count, 6, 0.5, seed=seed).edges
        self.edges = self.shuffle_items([tuple(rng.sample([u + 1, v + 1], 2)) for u, v in pairs])
        self.nodes = self.shuffle_items(range(1, self.node_count + 1))
        self.section_name = self.choose_variant(None, SECTION_NAMES)
        self.endpoint_names = self.choose_variant(("source", "target"), ENDPOINT_NAMES)
        self.is_reordered = self.choose_variant(False, [True])

    def choose_variant(self, default, others):
        return self.rng.choice(others) if self.rng.random() < 0.35 else default

    def draw_moved_count(self):
        count = self.rng.randint(1, len(self.edges))
        return count if self.is_reordered else 0

    def shuffle_items(self, items):
        return self.rng.sample(list(items), len(items))

    def list_neighbors(self, node):
        return self.shuffle_items([u + v - node for u, v in self.edges if node in (u, v)])

    def make_frame(self):
        """Return the endpoints among other columns, in any order, with names that may be uninformative."""
        prefix = self.rng.choice(["", "n"])
        rows = range(len(self.edges))
        columns = {
            name: [f"{prefix}{edge[index]}" for edge in self.edges] for index, name in enumerate(self.endpoint_names)
        }
        others = {
            "what": [self.rng.choice(["likes", "knows", "owes"]) for _ in rows],
            "on": [f"2024-03-{self.rng.randint(10, 28)}" for _ in rows],
            "ref": [f"T{self.rng.random():.9f}" for _ in rows],
            "nth": [row + 1 for row in rows],
        }
        columns |= {name: others[name] for name in self.rng.sample(sorted(others), self.rng.randint(0, 2))}
        frame = pd.DataFrame(columns)[self.shuffle_items(columns) if self.is_reordered else list(columns)]
        return frame if prefix else frame.astype(dict.fromkeys(self.endpoint_names, int))

    def make_adjacency_rows(self, order):
        pairs = set(map(frozenset, self.edges))
        return [[int(frozenset((row, column)) in pairs) for column in self.nodes] for row in order]


def format_rows(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def make_delimited_writer(separator):
    def write_delimited(document, path):
        path.write_text(document.make_frame().to_csv(sep=separator, index=False, header=document.section_name is None))
        return {"weight": None}

    return write_delimited


def write_excel(document, path):
    book = openpyxl.Workbook()
    frame = document.make_frame()
    book.active.title = "About"
    padding = [None] if document.is_reordered else []
    sheet = book.create_sheet(document.section_name or "Edges")
    for row in [list(frame), *frame.to_numpy().tolist()]:
        sheet.append(padding + row)
    book.save(path)


def write_parquet(document, path):
    frame = document.make_frame()
    if document.section_name:
        frame = frame.set_index(list(frame)[: document.rng.randint(1, 2)])
    frame.to_parquet(path)


def write_matrix(document, path):
    order = document.shuffle_items(document.nodes)
    path.write_text(
        format_rows(
            [
                ["", *document.nodes],
                *([node, *row] for node, row in zip(order, document.make_adjacency_rows(order), strict=True)),
            ],
            ",",
        )
    )
    return {"format": "matrix"}


def write_node_link(document, path):
    key = document.choose_variant("id", ["key", "name"])
    format_endpoint = document.choose_variant("n{}".format, [document.nodes.index])
    edges = {
        document.section_name or "edges": [
            dict(zip(document.endpoint_names, map(format_endpoint, edge), strict=True)) for edge in document.edges
        ]
    }
    sections = [
        ("nodes", [{key: f"n{node}"} for node in document.nodes]),
        *({"graph": edges} if document.is_reordered else edges).items(),
    ]
    path.write_text(json.dumps(dict(document.shuffle_items(sections))))


def write_gml(document, path):
    edges = [
        f"{document.section_name or 'edge'} [ {document.endpoint_names[1]} {v} {document.endpoint_names[0]} {u} ]"
        for u, v in document.edges
    ]
    moved_count = document.draw_moved_count()
    inside = document.shuffle_items([f"node [ id {node} ]" for node in document.nodes] + edges[moved_count:])
    path.write_text("\n".join(["graph [", *inside, *document.shuffle_items(["]", " ".join(edges[:moved_count])])]))


def format_xml_elements(document):
    edges = [
        f'<{document.section_name or "edge"} {document.endpoint_names[0]}="{u}" {document.endpoint_names[1]}="{v}"/>'
        for u, v in document.edges
    ]
    moved_count = document.draw_moved_count()
    return [f'<node id="{node}"/>' for node in document.nodes], edges[moved_count:], "".join(edges[:moved_count])


def write_graphml(document, path):
    nodes, edges, moved = format_xml_elements(document)
    inside, outside = document.shuffle_items([f"<more>{moved}</more>" if moved else "", ""])
    path.write_text(
        f"<graphml><graph>{''.join(document.shuffle_items(nodes + edges))}{inside}</graph>{outside}</graphml>"
    )


def write_gexf(document, path):
    nodes, edges, moved = format_xml_elements(document)
    sections = document.shuffle_items([f"<nodes>{''.join(nodes)}</nodes>", f"<edges>{''.join(edges)}</edges>"])
    path.write_text(f"<gexf><graph>{''.join(sections)}</graph>{moved}</gexf>")


def write_pajek(document, path):
    split_index = document.rng.randrange(len(document.edges))
    heading = f"*{document.section_name or 'Edges'}\n"
    sections = [f"*Vertices {document.node_count}\n" + format_rows((node, f'"{node}"') for node in document.nodes)]
    sections += [
        heading + format_rows(document.edges[:split_index]),
        heading + format_rows(document.edges[split_index:]),
    ]
    path.write_text("".join(document.shuffle_items(sections) if document.is_reordered else sections))


def write_dl(document, path):
    sections = [f"n={document.node_count}\n", "format=edgelist1\n", "labels embedded\n"]
    sections = [
        *document.shuffle_items(sections),
        f"{document.section_name or 'data'}:\n" + format_rows(document.edges),
    ]
    path.write_text("dl " + "".join(document.shuffle_items(sections) if document.is_reordered else sections))


def write_matrix_market(document, path):
    rows = [(document.node_count, document.node_count, len(document.edges)), *document.edges]
    banner = f"%%MatrixMarket matrix {document.section_name or 'coordinate'} pattern symmetric\n"
    path.write_text(banner + format_rows(document.shuffle_items(rows) if document.is_reordered else rows))


def write_metis(document, path):
    order = document.nodes if document.is_reordered else sorted(document.nodes)
    path.write_text(format_rows([(document.node_count, len(document.edges)), *map(document.list_neighbors, order)]))


def make_adjacency_writer(*infix_cells):
    return lambda document, path: path.write_text(
        format_rows([node, *infix_cells, *document.list_neighbors(node)] for node in document.nodes)
    )


WRITERS = {
    "csv": make_delimited_writer(","),
    "tsv": make_delimited_writer("\t"),
    "edgelist": make_delimited_writer(" "),
    "excel": write_excel,
    "parquet": write_parquet,
    "matrix": write_matrix,
    "json": write_node_link,
    "gml": write_gml,
    "graphml": write_graphml,
    "gexf": write_gexf,
    "pajek": write_pajek,
    "dl": write_dl,
    "mtx": write_matrix_market,
    "metis": write_metis,
    "adjlist": make_adjacency_writer(),
    "sif": make_adjacency_writer("pp"),
}
EXTENSION_BY_FORMAT = {
    row["name"]: [*row["extensions"], ".txt"][0] for row in fd.Registry().plugins()["formats"] if row["reads"]
}


@pytest.mark.parametrize("name", EXTENSION_BY_FORMAT)
def test_read_returns_same_graph_or_raises_for_permuted_document(name, tmp_path):
    read_count = 0
    for seed in range(150):
        document = RandomDocument(seed)
        path = tmp_path / f"g{EXTENSION_BY_FORMAT[name]}"
        options = WRITERS[name](document, path)
        try:
            graph = fd.read(path, **(options if isinstance(options, dict) else {}))
        except fd.InputError:
            continue
        actual_edges = to_edge_dict(graph.undirected(), lambda node: str(node).removeprefix("n"))
        assert (actual_edges.keys(), graph.n_nodes) == (
            {frozenset(map(str, edge)) for edge in document.edges},
            document.node_count,
        ), seed
        read_count += 1
    assert read_count >= 30
