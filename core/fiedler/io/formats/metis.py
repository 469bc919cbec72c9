"""Read and write METIS files, which have one line of neighbors per node. A blank line is an isolated node."""

from collections import Counter
from typing import IO, Any, NamedTuple

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.csr import Edges
from fiedler.graph.edge_merging import is_mirrored_list
from fiedler.graph.graph import Graph
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.lines import describe_lost_attributes, to_arrow_strings, write_lines, write_rows
from fiedler.io.formats.numbered_nodes import (
    format_node_id_comments,
    parse_declared_count,
    parse_node_cells,
    parse_number_cells,
    read_node_ids,
    require_declared_capacity,
    should_read_weights,
)
from fiedler.io.tables.arrow import to_arrow_numbers
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells, split_cells
from fiedler.io.tables.edge_lists import build_graph_from_edge_list
from fiedler.runtime.arrays import Array, compute_offsets
from fiedler.runtime.errors import InputError, format_count
from fiedler.runtime.threads import balanced_spans, parallel_imap

_ENTRIES_PER_BATCH = 1 << 17
_EXACT_INTEGER_LIMIT = 2**53
_HEADER_FIELDS = ("number of nodes", "number of edges", "format code", "number of node weights")


class _Header(NamedTuple):
    row: int
    node_count: int
    edge_count: int
    node_attribute_names: list[str]
    """The attributes whose values precede the neighbors on each line."""
    has_edge_weights: bool


def read_metis(source: Source, options: ReadOptions) -> Graph:
    """Read a METIS file as an undirected graph, with its node sizes and node weights as attributes."""
    text = source.text()
    cells = split_cells(source, text, WHITESPACE_SEPARATOR, markers="%", comments="all", keep_blank_rows=True)
    widths = cells.widths.astype(np.int64)  # Signed, so that a line that is too short gets a negative degree.
    header = _parse_header(cells, widths)
    attribute_count = len(header.node_attribute_names)
    cells_per_neighbor = 2 if header.has_edge_weights else 1

    body = slice(header.row + 1, min(header.row + 1 + header.node_count, cells.row_count))
    extra_rows = np.flatnonzero(widths[body.stop :])
    if len(extra_rows):
        raise cells.make_error(body.stop + int(extra_rows[0]), f"there are only {header.node_count:,} nodes")
    degrees, remainders = np.divmod(widths[body] - attribute_count, cells_per_neighbor)
    is_incomplete = (degrees < 0) | (remainders != 0)
    if is_incomplete.any():
        raise cells.make_error(body.start + int(is_incomplete.argmax()), "a weight or a neighbour is missing")

    first_cells = cells.offsets[body]
    sources = np.repeat(np.arange(len(degrees)), degrees)
    neighbor_cells = first_cells[sources] + attribute_count
    neighbor_cells = neighbor_cells + cells_per_neighbor * (np.arange(len(sources)) - compute_offsets(degrees)[sources])
    targets = parse_node_cells(cells, neighbor_cells, header.node_count)
    loop_count = int((sources == targets).sum())
    matches_edge_count = len(sources) - loop_count <= 2 * header.edge_count <= len(sources) + loop_count
    lacks_node_lines = attribute_count > 0 and len(degrees) < header.node_count
    if not matches_edge_count or lacks_node_lines:
        raise source.error(
            f"the header declares {header.edge_count:,} edges, but the lines hold {len(sources) / 2:,g}",
            cells.get_line_number(0),
        )

    weights = None
    if should_read_weights(options, header.has_edge_weights):
        weights = parse_number_cells(cells, neighbor_cells + 1, "weight")
    edges = Edges(sources, targets, weights)
    if len(sources) > loop_count:
        _validate_symmetry(source, edges, header)
    node_data = {
        name: parse_number_cells(cells, first_cells + index, name)
        for index, name in enumerate(header.node_attribute_names)
    }
    nodes = read_node_ids(source, text, header.node_count)
    return build_graph_from_edge_list(nodes, edges, options, declared_directed=False, node_data=node_data)


def _parse_header(cells: Cells, widths: Array) -> _Header:
    """Parse the first nonblank line, which is ``n m [fmt [ncon]]`` in the notation of the METIS manual."""
    source = cells.source
    row = int((widths > 0).argmax()) if widths.any() else None
    if row is None or not 2 <= widths[row] <= 4:
        raise source.error("expected a header with the numbers of nodes and of edges")
    line = cells.get_line_number(0)
    fields = [*cells.get_row(row), "0", "0"][:4]
    node_count, edge_count, format_code, weight_count = (
        parse_declared_count(source, text, name, line) for text, name in zip(fields, _HEADER_FIELDS, strict=True)
    )
    require_declared_capacity(node_count)
    digits = f"{format_code:03}"
    is_valid_code = len(digits) == 3 and set(digits) <= {"0", "1"}
    if not is_valid_code or weight_count > len(cells.starts):
        raise source.error(f"the format code should be up to three digits of 0 or 1, not {format_code}", line)

    has_node_sizes, has_node_weights, has_edge_weights = (digit == "1" for digit in digits)
    names = ["size"] if has_node_sizes else []
    if has_node_weights and weight_count <= 1:
        names.append("weight")
    elif has_node_weights:
        names += [f"weight_{index + 1}" for index in range(weight_count)]
    return _Header(row, node_count, edge_count, names, has_edge_weights)


def _validate_symmetry(source: Source, edges: Edges, header: _Header) -> None:
    """Raise unless each arc in ``edges`` has a reverse arc of the same weight."""
    if is_mirrored_list(edges):
        return
    arcs = Counter(zip(edges.sources.tolist(), edges.targets.tolist(), edges.weights_or_ones().tolist(), strict=True))
    node, neighbor = next((u, v) for u, v, weight in arcs if arcs[u, v, weight] > arcs[v, u, weight])
    problem = f"node {node + 1} lists {neighbor + 1}, which doesn't list it back"
    if header.has_edge_weights:
        problem += " at that weight"
    raise source.error(f"{problem}, so the lines disagree with the header's {format_count(header.edge_count, 'edge')}")


def write_metis(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` in METIS format, and return notes on the data that was lost.

    Raise `InputError` if it is directed, has loops, or has a weight that is not a positive integer below 2^53.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    indptr, indices, weights = graph.csr
    has_invalid_weights = ((weights % 1 != 0) | (weights < 1) | (weights >= _EXACT_INTEGER_LIMIT)).any()
    unsupported_features = {
        "direction": graph.directed,
        "loops": graph.loops.any(),
        "weights other than whole numbers from 1": has_invalid_weights,
    }
    problems = [feature for feature, is_present in unsupported_features.items() if is_present]
    if problems:
        raise InputError(f"METIS can't hold {' or '.join(problems)}; Matrix Market (.mtx) and GraphML can")
    notes = describe_lost_attributes(graph, "METIS")
    write_lines(file, format_construction(graph, "% {}"))
    write_lines(
        file, [*format_node_id_comments(graph, "METIS", notes), f"{graph.n_nodes} {graph.n_edges} {graph.weighted:d}"]
    )
    node_texts = to_arrow_strings(np.arange(1, graph.n_nodes + 1))
    space = to_arrow_strings([" "])[0]

    def format_lines(node_span: tuple[int, int]) -> Any:
        """Return an Arrow array with the line of neighbors, and any weights, of each node in ``node_span``."""
        start, stop = node_span
        bounds = indptr[start : stop + 1].astype(np.int64)
        entries = slice(bounds[0], bounds[-1])
        cells = node_texts.take(to_arrow_numbers(indices[entries]))
        if graph.weighted:
            cells = pc.binary_join_element_wise(cells, to_arrow_strings(weights[entries].astype(np.int64)), space)
        return pc.binary_join(pa.LargeListArray.from_arrays(to_arrow_numbers(bounds - bounds[0]), cells), space)

    for lines in parallel_imap(format_lines, balanced_spans(indptr, _ENTRIES_PER_BATCH)):
        write_rows(file, lines, "\n")
    return notes


FORMAT = Format("metis", extensions=[".graph", ".metis"], read=read_metis, write=write_metis)
