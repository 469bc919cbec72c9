"""``fiedler embed``, and the commands that use embeddings: ``nearest`` and ``link-prediction``."""

from typing import Any

import click

import fiedler as fd
from fiedler.api import files
from fiedler.cli import inputs, outputs, session
from fiedler.cli.algorithms import (
    format_provenance,
    make_graph_command_options,
    make_run_options,
    prepare_run,
    write_result,
)
from fiedler.cli.command import AlgorithmCommand
from fiedler.cli.flags import DATA_PREFIX, PARAM_PREFIX, select_prefixed, split_commas
from fiedler.runtime.errors import InputError, format_count


def _run_embed(**options: Any) -> None:
    """Embed the nodes of GRAPH: with gnn if there are --features or --labels, and otherwise with spectral."""
    graph, keywords = _prepare_embedding(options, "a result")
    result = fd.embed(graph, options["method"], **keywords)
    if options["save_model"]:
        if result.model is None:
            raise InputError(f"{options['method']} makes no model to save; --method gnn does")
        result.model.save(options["save_model"])
        session.print_status(f"wrote {options['save_model']}")
    n_nodes, dim = result.vectors.shape
    session.print_status(
        f"{format_count(n_nodes, 'vector')} of {format_count(dim, 'dimension')} "
        f"({format_provenance(result.provenance)})"
    )
    write_result(result, options, dim=dim)


def _run_nearest(**options: Any) -> None:
    """List the nodes of GRAPH with the most similar vectors, computed as by 'embed' or read from --vectors."""
    graph, keywords = _prepare_embedding(options, "a table")
    if options["vectors"] is None:
        embedding = fd.embed(graph, options["method"], **keywords)
    elif select_prefixed(options, PARAM_PREFIX) or select_prefixed(options, DATA_PREFIX):
        raise InputError("--vectors supplies the embedding, so an embedder's flags don't apply; pass only one of them")
    else:
        vectors = inputs.resolve_node_values(options["vectors"], graph, options)
        embedding = fd.Embedding(graph, files.read_aligned_vectors(graph, vectors))
    ids = [node_id for text in options["ids"] for node_id in _split_node_ids(text, graph)]
    outputs.write_output(embedding.compute_nearest_columns(ids or None, options["count"], options["unlinked"]), options)


def _split_node_ids(text: str, graph: fd.Graph) -> list[str]:
    """Split ``text`` at commas, unless it is itself a node id of ``graph``."""
    if graph.nodes.find([text])[0] >= 0:
        return [text]
    return split_commas(text) or [text]


def _run_link_prediction(**options: Any) -> None:
    """Hold out some edges of GRAPH, embed the rest as 'embed' does, and score how well the vectors predict them."""
    graph, keywords = _prepare_embedding(options, "a table")
    evaluation = fd.link_prediction(graph, options["method"], options["holdout"], **keywords)
    session.print_status(format_provenance(evaluation.embedding.provenance))
    if not outputs.is_text_output(options):
        session.print_status(evaluation.verdict)
    outputs.write_output(evaluation, options, evaluation.to_dict, text=evaluation.verdict)


def _prepare_embedding(options: dict[str, Any], output_kind: files.OutputKind) -> tuple[fd.Graph, dict[str, Any]]:
    """Return the graph and the embedder's keyword arguments, with any --model loaded.

    The output options are validated for ``output_kind``, and --explain prints the candidate implementations.
    """
    graph, keywords = prepare_run("embedder", options, output_kind)
    assert graph is not None
    if "model" in keywords:
        keywords["model"] = _load_model_once(keywords["model"])
    return graph, keywords


def _load_model_once(file: str) -> fd.Model:
    """Load the model in ``file``, and cache it: both parsing and running need it, and ``file`` may be a pipe."""
    meta = click.get_current_context().meta
    if "model" not in meta:
        meta["model"] = fd.load_model(file)
    model: fd.Model = meta["model"]
    return model


def _infer_embedder(options: dict[str, Any]) -> str:
    """Return the name of the default embedder for the data inputs in ``options``."""
    data = select_prefixed(options, DATA_PREFIX)
    if "model" in data:
        data["model"] = _load_model_once(data["model"])
    return session.get_registry().parameters("embedder", None, data)[0].name


_DATA_OPTIONS = [
    click.Option(
        ["--features", DATA_PREFIX + "features"],
        metavar="FILE|COLUMNS",
        help="The nodes' features: a table with a column of ids, or the names of node attributes.",
    ),
    click.Option(
        ["--labels", DATA_PREFIX + "labels"],
        metavar="FILE|COLUMN",
        help="A table or node attribute with the known classes of some nodes, to train on.",
    ),
    click.Option(["--model", DATA_PREFIX + "model"], metavar="FILE", help="Apply a saved model."),
]
_SAVE_MODEL_OPTION = click.Option(["--save-model"], metavar="FILE", help="Save the fitted model.")
_SEARCH_OPTIONS = [
    click.Option(["--ids"], multiple=True, metavar="IDS", help="The comma-separated query nodes; by default, all."),
    click.Option(
        ["-k", "--k", "count"],
        type=int,
        default=10,
        show_default=True,
        help="How many neighbours to find for each node.",
    ),
    click.Option(["--unlinked"], is_flag=True, help="Exclude nodes that are already adjacent to the query node."),
    click.Option(
        ["--vectors"],
        metavar="FILE",
        help="Search the vectors in this file, which 'fiedler embed' wrote, instead of embedding again.",
    ),
]
_HOLDOUT_OPTION = click.Option(
    ["--holdout"], type=float, default=0.1, show_default=True, help="The fraction of edges to hold out."
)
_EMBEDDING_OPTIONS = [*_DATA_OPTIONS, *make_run_options("embedder"), *inputs.make_input_options()]

embed = AlgorithmCommand(
    "embed",
    _run_embed,
    "embedder",
    [*_DATA_OPTIONS, _SAVE_MODEL_OPTION, *make_graph_command_options("embedder")],
    _infer_embedder,
)
nearest = AlgorithmCommand(
    "nearest",
    _run_nearest,
    "embedder",
    [*_SEARCH_OPTIONS, *outputs.make_output_options(), *_EMBEDDING_OPTIONS],
    _infer_embedder,
)
link_prediction = AlgorithmCommand(
    "link-prediction",
    _run_link_prediction,
    "embedder",
    [_HOLDOUT_OPTION, *outputs.make_output_options(default_output="the scores"), *_EMBEDDING_OPTIONS],
    _infer_embedder,
)
