"""The table of algorithm kinds, which discovery, configuration, running, the CLI and the conformance suite all read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fiedler.contract import hooks
from fiedler.contract.outputs import (
    build_communities,
    build_embedding,
    build_generated_graph,
    build_node_scores,
    build_score,
    validate_centrality_output,
    validate_detector_output,
    validate_embedder_output,
    validate_generator_output,
    validate_score_output,
)
from fiedler.graph.graph import Graph
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.runtime.provenance import Provenance


@dataclass(frozen=True)
class Kind:
    """One kind of algorithm: its hook, its arguments, and how its output is validated and converted."""

    name: str
    hook: Callable[[], Any]
    validate_output: Callable[[Any, Graph], Any]
    """Normalizes what a plugin's function returned for a graph, or raises `PluginError`."""
    build_result: Callable[[Any, Graph, Provenance], Any]
    """Converts the validated output to the user's result, which is keyed by node id."""
    default: str | None
    """The name of the algorithm for a call that specifies none."""
    argument_names: tuple[str, ...] = ("graph",)
    """The names of the function's arguments before ``params`` and ``context``."""
    is_permutation_invariant: bool = False
    """Whether a graph has one correct result, which the node order must not change."""

    @property
    def plural(self) -> str:
        """The plural name, as in the name of the hook and of the configuration table."""
        return self.hook.__name__.removeprefix("fiedler_")


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            name="detector",
            hook=hooks.fiedler_detectors,
            validate_output=validate_detector_output,
            build_result=build_communities,
            default="leiden",
        ),
        Kind(
            name="generator",
            hook=hooks.fiedler_generators,
            validate_output=validate_generator_output,
            build_result=build_generated_graph,
            default=None,
            argument_names=(),
        ),
        Kind(
            name="embedder",
            hook=hooks.fiedler_embedders,
            validate_output=validate_embedder_output,
            build_result=build_embedding,
            default="spectral",
        ),
        Kind(
            name="score",
            hook=hooks.fiedler_scores,
            validate_output=validate_score_output,
            build_result=build_score,
            default="modularity",
            argument_names=("graph", "partition"),
            is_permutation_invariant=True,
        ),
        Kind(
            name="centrality",
            hook=hooks.fiedler_centralities,
            validate_output=validate_centrality_output,
            build_result=build_node_scores,
            default="pagerank",
            is_permutation_invariant=True,
        ),
    )
}


def get_kind(name: str) -> Kind:
    """Return the kind called ``name``, or raise `InputError`."""
    if name not in KINDS:
        raise InputError(format_unknown_name("kind of algorithm", name, KINDS))
    return KINDS[name]
