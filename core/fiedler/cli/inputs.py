"""Load a command's graph, communities and node values, as its input options specify."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

import fiedler as fd
from fiedler.api import files
from fiedler.api.recipes import Recipe, build_graph, read_recorded_recipe
from fiedler.api.samples import SAMPLES
from fiedler.cli.flags import make_model_options, parse_key_values, select_prefixed, split_commas
from fiedler.cli.session import get_registry, print_status
from fiedler.runtime.errors import InputError, UnsupportedError, format_count, format_unknown_name
from fiedler.runtime.provenance import Derivation

Result = TypeVar("Result")
_READ_PREFIX = "read_"
_IN_MEMORY_OPTIONS = (
    "format_name",
    "format_options",
    "nodes",
    "where",
    "positive",
    "largest_component",
    "knn",
    "plot",
    "project",
)
"""The options that need the entire graph in memory."""
COUPLING_OPTION = click.Option(
    ["--coupling"],
    type=float,
    metavar="WEIGHT",
    help="With --layers: each layer has its own partition, and this weight links a node to itself in the next.",
)
REPLAY_OPTION = click.Option(
    ["--replay/--no-replay"],
    default=True,
    help="Whether to read and derive GRAPH as the result's JSON or Parquet file records, where no flag says otherwise.",
)
LAYER_OPTIONS = [
    click.Option(["--layers"], metavar="COLUMN", help="Create a layer for each value of this column of the edges."),
    click.Option(
        ["--every"], metavar="PERIOD", help="With --layers: create a layer for each period, such as 12h, 7d or 1mo."
    ),
]
_KNN_OPTIONS = [
    click.Option(
        ["--knn"],
        type=int,
        metavar="K",
        help="The input is rows of numbers: link each row to its K nearest neighbours.",
    ),
    click.Option(
        ["--metric", "knn_metric"],
        type=click.Choice(["euclidean", "cosine"]),
        help="With --knn: the distance metric. [default: euclidean]",
    ),
    click.Option(
        ["--standardize", "knn_standardize"],
        is_flag=True,
        default=None,
        help="With --knn: scale each column to a mean of 0 and a variance of 1.",
    ),
    click.Option(
        ["--columns", "knn_columns"], metavar="NAMES", help="With --knn: the comma-separated feature columns."
    ),
    click.Option(["--id", "knn_id"], metavar="COLUMN", help="With --knn: the column that holds the ids."),
    click.Option(["--no-id"], is_flag=True, help="With --knn: no column holds ids, so number the rows."),
]


def make_input_options() -> list[click.Parameter]:
    """Return the argument GRAPH, and the options that control how it is read, filtered and projected."""
    custom_flags = ("--weight", "--directed", "--source", "--target")
    generated_options = [
        option for option in make_model_options(fd.ReadOptions, _READ_PREFIX) if option.opts[0] not in custom_flags
    ]
    descriptions = {name: field.description for name, field in fd.ReadOptions.model_fields.items()}
    return [
        click.Argument(["graph"]),
        click.Option(
            ["--format", "format_name"], metavar="NAME", help="The input's format, if its name doesn't imply one."
        ),
        click.Option(["--nodes"], metavar="FILE", help="A table of nodes, which adds attributes and isolated nodes."),
        *(
            click.Option([f"--{name}", _READ_PREFIX + name], metavar="COLUMN", help=descriptions[name])
            for name in ("source", "target", "weight")
        ),
        click.Option(["--unweighted"], is_flag=True, help="Ignore edge weights."),
        click.Option(
            ["--directed/--undirected", _READ_PREFIX + "directed"], default=None, help=descriptions["directed"]
        ),
        *generated_options,
        click.Option(
            ["--read-option", "format_options"],
            multiple=True,
            metavar="KEY=VALUE",
            help="An option of a plugin's format.",
        ),
        click.Option(
            ["--where"],
            multiple=True,
            metavar="CONDITION",
            help='Keep only rows that satisfy this, such as channel=card or "date>=2026-03-01". It can be repeated.',
        ),
        click.Option(
            ["--project"],
            metavar="SIDE",
            help="Project a bipartite graph onto this node set: link its nodes that share a neighbour.",
        ),
        click.Option(["--positive"], is_flag=True, help="Keep only the edges of positive weight."),
        click.Option(["--largest-component"], is_flag=True, help="Keep only the largest connected component."),
        *_KNN_OPTIONS,
    ]


def get_read_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the `ReadOptions` fields that the command's ``options`` set.

    --unweighted sets ``weight`` to None, and raises `InputError` together with --weight. --project makes ``bipartite``
    default to True.
    """
    read_options = select_prefixed(options, _READ_PREFIX)
    if options["unweighted"]:
        if "weight" in read_options:
            raise InputError("--weight and --unweighted contradict each other; pass only one")
        read_options["weight"] = None
    if options["project"] is not None:
        read_options.setdefault("bipartite", True)
    return read_options


def load_graph(options: dict[str, Any]) -> fd.Graph:
    """Load the graph that ``options`` name and print its summary. For `Layers`, return their union.

    With --replay, apply the read options and derivations that the partition file records.
    """
    recorded = read_recorded_recipe(options["partition"]) if options.get("replay") else Recipe()
    graph = load_input(options, recorded)
    return graph.union if isinstance(graph, fd.Layers) else graph


def load_input(options: dict[str, Any], recorded: Recipe, *, requires_node_table: bool = False) -> fd.Graph | fd.Layers:
    """Read the file or the sample in ``options["graph"]``, and print its summary and notes to standard error.

    Flags override the ``recorded`` recipe, whose layers are ignored with --layers. ``requires_node_table`` is passed to
    `build_graph`. Raise `InputError` for an identifier that is neither a path nor a sample.
    """
    name = options["graph"]
    requested = _make_recipe(options)
    if options.get("layers"):  # `split_into_layers` applies that flag, which overrides any recorded layers.
        derivations = tuple(derivation for derivation in recorded.derivations if derivation.name != "layers")
        recorded = replace(recorded, derivations=derivations)
    source = name
    if _is_sample(name):
        source = fd.sample(name)
    elif name.isidentifier() and not Path(name).exists():
        raise InputError(f"there is no file {name!r}, and it is an {format_unknown_name('sample', name, SAMPLES)}")
    nodes = options["nodes"]
    loaded = build_graph(
        source, requested, recorded, get_registry(), nodes=nodes, requires_node_table=requires_node_table
    )
    graph = loaded.union if isinstance(loaded, fd.Layers) else loaded
    display_name = "standard input" if name == "-" else name
    print_status(f"{display_name}: {graph.headline}", graph.notes)
    return loaded


def _is_sample(name: str) -> bool:
    """Return whether ``name`` refers to a sample graph. A file of the same name takes precedence."""
    if name not in SAMPLES:
        return False
    return Path(name).is_dir() or not Path(name).exists()


def _make_recipe(options: dict[str, Any]) -> Recipe:
    """Return the read options and the derivations that ``options`` request."""
    read_options = get_read_options(options) | parse_key_values(options["format_options"])
    if options["format_name"]:
        read_options["format"] = options["format_name"]
    if options.get("layers"):
        read_options.setdefault("edge_data", True)
    derivations = []
    knn_arguments = _get_knn_arguments(options)
    if knn_arguments is not None:
        derivations.append(Derivation(name="knn_graph", arguments=knn_arguments))
    derivations += [Derivation(name="filter_edges", arguments={"mask": condition}) for condition in options["where"]]
    side = options["project"]
    if side is not None:
        derivations.append(Derivation(name="project", arguments={"side": int(side) if side in ("0", "1") else side}))
    derivations += [Derivation(name=name) for name in ("positive", "largest_component") if options[name]]
    return Recipe(read_options, derivations=tuple(derivations))


def run_in_memory_or_distributed(
    options: dict[str, Any],
    run_in_memory: Callable[[], Result],
    run_distributed: Callable[..., Result],
    *in_memory_options: str,
) -> Result:
    """Return ``run_in_memory()``, or ``run_distributed(path, ...)`` with --scheduler or beyond the memory limit.

    ``run_distributed`` gets ``executor`` and the read options as keywords. An input that is not an existing path always
    runs in memory. If an option named in `_IN_MEMORY_OPTIONS` or ``in_memory_options`` is set, --scheduler is ignored
    with a note, and a graph beyond the memory limit raises `TooLargeError`.
    """
    if options["graph"] == "-" or not files.is_existing_path(options["graph"]):
        return run_in_memory()
    in_memory_reasons = [
        f"{max(param.opts, key=len)} needs the complete graph in this process"
        for param in click.get_current_context().command.params
        if param.name in (*_IN_MEMORY_OPTIONS, *in_memory_options) and options.get(param.name)
    ]
    executor = options["scheduler"]
    if in_memory_reasons and executor:
        print_status(None, in_memory_reasons[:1])
        executor = None

    def run_on_path() -> Result:
        if in_memory_reasons:
            raise UnsupportedError(in_memory_reasons[0])
        return run_distributed(options["graph"], executor=executor, **get_read_options(options))

    result: Result = files.run_with_distributed_fallback(executor, run_in_memory, run_on_path)
    return result


def _get_knn_arguments(options: dict[str, Any]) -> dict[str, Any] | None:
    """Return the keyword arguments of `fiedler.knn_graph` in ``options``, or None without --knn.

    Raise `InputError` for --id with --no-id, for one of its flags without --knn, and for --knn with --where, --layers
    or --format.
    """
    keywords = {key: value for key, value in select_prefixed(options, "knn_").items() if value}
    if options["no_id"]:
        if "id" in keywords:
            raise InputError("--id and --no-id contradict each other; pass only one")
        keywords["id"] = False
    if options["knn"] is None:
        if keywords:
            raise InputError(f"--{next(iter(keywords))} is for rows of numbers; add --knn 15")
        return None
    if options["where"] or options.get("layers"):
        raise InputError("--where and --layers apply to an edge table, so they don't go with --knn")
    if options["format_name"]:
        raise InputError("--format names a graph format; the format of rows of numbers is inferred from their contents")
    if "columns" in keywords:
        keywords["columns"] = split_commas(keywords["columns"])
    return keywords | {"k": options["knn"]}


def split_into_layers(graph: fd.Graph, options: dict[str, Any]) -> fd.Graph | fd.Layers:
    """Split ``graph`` by --layers and --every and print a summary, or return it unchanged without --layers.

    Raise `InputError` for --every without --layers.
    """
    if options["layers"] is None:
        if options["every"] is not None:
            raise InputError("--every needs --layers COLUMN, which names the column of dates")
        return graph
    layers = graph.layers(options["layers"], options["every"])
    print_status(repr(layers).strip("<>"), [note for note in layers.notes if note not in graph.notes])
    return layers


def read_result(file: str, **read_options: Any) -> Any:
    """Return ``fd.read_partition(file, **read_options)``, cached per invocation. The first read prints its notes."""
    cache = click.get_current_context().meta.setdefault("results", {})
    key = (file, *read_options.values())
    if key not in cache:
        communities = fd.read_partition(file, **read_options)
        cache[key] = communities
        if communities.notes:
            print_status(f"{file}:", communities.notes)
    return cache[key]


def load_communities(graph: fd.Graph, options: dict[str, Any]) -> Any:
    """Load the communities of ``graph``, with their ids, from the node attribute or file ``options["partition"]``.

    If reading the file raises `InputError` and --nodes was given, retry without the isolated nodes; the result's graph
    is then a subgraph. New notes are printed.
    """
    name = options["partition"]
    if name in graph.node_data:
        if name == "communities":  # The attribute in which a cover is written.
            labeled = get_registry().match_node_values(graph, name, "communities", "the communities")
            if isinstance(labeled, fd.Cover):
                return labeled
        try:
            return fd.Partition(graph, graph.node_data[name], keep_ids=True)
        except InputError as error:
            raise InputError(f"every node needs a value of {name!r} for it to be a partition: {error}") from None
    read_communities = partial(fd.read_partition, name, encoding=get_read_options(options).get("encoding"))
    try:
        communities = read_communities(graph=graph)
    except InputError:  # --nodes may have added isolated nodes that the detector's input lacked.
        non_isolated = np.unique(graph.edges()[:2])
        isolated_count = graph.n_nodes - len(non_isolated)
        if options["nodes"] is None or isolated_count == 0:
            raise
        communities = read_communities(graph=graph.subgraph(graph.nodes[non_isolated]))
        print_status(None, [f"{format_count(isolated_count, 'node')} without edges left out, as {name} lacks some"])
    print_status(None, [note for note in communities.notes if note not in graph.notes])
    return communities


def resolve_node_values(source: Any, graph: fd.Graph, options: dict[str, Any]) -> Any:
    """Return a `NodeFile` with the --encoding and --decimal of ``options`` if ``source`` is an existing path.

    Return ``source`` unchanged if neither flag is set, if it names a node attribute of ``graph``, or if it is not such
    a path.
    """
    dialect = {key: value for key, value in get_read_options(options).items() if key in ("encoding", "decimal")}
    if not isinstance(source, str) or source in graph.node_data:
        return source
    if files.is_existing_path(source) and dialect:
        return files.NodeFile(source, fd.ReadOptions(**dialect))
    return source
