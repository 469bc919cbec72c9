"""Select the implementation for a call, and record the reason for each candidate.

Candidates are ordered by backend: that of the call, that of the algorithm's configuration table, the configured
order, and then the rest. The first one that supports the graph, the parameters and the data inputs is selected.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fiedler.contract.algorithms import Algorithm
from fiedler.contract.implementation import Implementation
from fiedler.contract.kinds import KINDS
from fiedler.graph.graph import Graph
from fiedler.registry.catalog import Catalog, Registration
from fiedler.registry.config import Config
from fiedler.runtime.errors import UnsupportedError

_DEFAULT_BACKEND_ORDER = Config.model_fields["backends"].default


@dataclass(frozen=True)
class Candidate:
    """One implementation, and the reason that it was selected (``taken``) or rejected."""

    registration: Registration
    taken: bool
    reason: str

    @property
    def backend(self) -> str:
        return self.registration.implementation.backend

    def __str__(self) -> str:
        outcome = "taken" if self.taken else "passed over"
        return f"{self.backend}, from {self.registration.plugin}: {outcome}: {self.reason}"


def rank_candidates(
    catalog: Catalog,
    config: Config,
    params: Algorithm,
    graph: Graph | None,
    backend: str | None,
    input_names: Collection[str],
) -> list[Candidate]:
    """Return a candidate for every implementation of the algorithm of ``params``, in the order tried.

    Only the first that is available and supports the call has ``taken`` set; there may be none. If ``backend`` is not
    None, no other backend is selected, and an unknown name raises `InputError`. ``input_names`` are the data inputs of
    the call.
    """
    if backend is not None:
        catalog.get_backend(backend)  # Raises for an unknown name.
    registrations = _sort_registrations(catalog, config, params, backend)
    ranked: list[Candidate] = []
    for registration in registrations:
        implementation = registration.implementation
        if backend not in (None, implementation.backend):
            ranked.append(Candidate(registration, False, f"the call asks for backend {backend!r}"))
            continue
        rejection = catalog.get_unavailable_reason(implementation)
        if not rejection:
            rejection = _find_unsupported_reason(implementation, params, graph, input_names)
        if rejection:
            ranked.append(Candidate(registration, False, rejection))
        elif any(candidate.taken for candidate in ranked):
            ranked.append(Candidate(registration, False, "it fits, but comes later in the order of backends"))
        elif backend:
            ranked.append(Candidate(registration, True, "the call asks for this backend"))
        else:
            ranked.append(Candidate(registration, True, _describe_selection(config, params, registrations, ranked)))
    return ranked


def get_selected_candidate(ranked: Sequence[Candidate], algorithm_name: str, backend: str | None) -> Candidate:
    """Return the selected one of the ``ranked`` candidates, or raise `UnsupportedError` with each one's reason."""
    for candidate in ranked:
        if candidate.taken:
            return candidate
    eligible = [candidate for candidate in ranked if backend in (None, candidate.backend)]
    if not eligible:
        other_backends = ", ".join(candidate.backend for candidate in ranked)
        raise UnsupportedError(f"{algorithm_name} has no {backend} implementation; it runs on {other_backends}")
    backends_by_reason: dict[str, list[str]] = {}
    for candidate in eligible:
        backends_by_reason.setdefault(candidate.reason, []).append(candidate.backend)
    message = ". ".join(
        f"{algorithm_name} on {' and '.join(backends)} {reason}" for reason, backends in backends_by_reason.items()
    )
    if len(eligible) < len(ranked):
        message += ", or leave the backend open"
    raise UnsupportedError(message)


def _get_preferred_backend(config: Config, params: Algorithm) -> str | None:
    """Return the ``backend`` in the algorithm's configuration table, or None."""
    return config.get_algorithm_tables(params.kind).get(params.name, {}).get("backend")


def _sort_registrations(catalog: Catalog, config: Config, params: Algorithm, backend: str | None) -> list[Registration]:
    """Return the registrations of the algorithm of ``params``, sorted by backend priority.

    The order is ``backend``, the backend in the algorithm's configuration table, ``config.backends``, the default
    order, the other loaded backends, and then the rest.
    """
    preferred_backend = _get_preferred_backend(config, params)
    backend_names = (backend, preferred_backend, *config.backends, *_DEFAULT_BACKEND_ORDER, *catalog.backends)
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(filter(None, backend_names)))}
    return sorted(
        catalog.registrations[params.kind, params.name],
        key=lambda registration: ranks.get(registration.implementation.backend, len(ranks)),
    )


def _describe_selection(
    config: Config, params: Algorithm, registrations: Sequence[Registration], rejected: Sequence[Candidate]
) -> str:
    """Return the reason for selecting the first supported candidate, which follows the ``rejected`` ones."""
    backend_order = ", ".join(registration.implementation.backend for registration in registrations)
    reason = f"the first that fits, in the order {backend_order}"
    if _get_preferred_backend(config, params):
        key = f"{KINDS[params.kind].plural}.{params.name}.backend"
        reason += f" ({key}, from {config.origin(key)})"
    elif config.backends != _DEFAULT_BACKEND_ORDER:
        reason += f" (backends, from {config.origin('backends')})"
    return reason + "".join(f"; {candidate.backend} {candidate.reason}" for candidate in rejected)


def _find_unsupported_reason(
    implementation: Implementation, params: Algorithm, graph: Graph | None, input_names: Collection[str]
) -> str | None:
    """Return why ``implementation`` doesn't support ``graph``, ``params`` or a data input, or None if it does."""
    for name in implementation.lacks:
        if name in input_names:
            return f"can't use {name}="
    if graph is not None:
        supports = implementation.supports
        needs_signs = params.uses_weights and graph.signed
        if needs_signs and "signed" not in supports:
            return graph.describe_negative_weights()
        needs_direction = params.uses_direction and graph.directed
        if needs_direction and "directed" not in supports:
            return "can't use direction; use g.undirected() (--undirected)"
        needs_weights = params.uses_weights and graph.weighted
        if needs_weights and {"weighted", "signed"}.isdisjoint(supports):
            return "can't use weights; use weight=None (--unweighted)"
    if implementation.declines:
        reason = implementation.declines(params)
        if reason:
            return f"declines these parameters: {reason}"
    return None


def make_graph_view(implementation: Implementation, graph: Graph) -> tuple[Graph, str]:
    """Return ``graph`` without the weights or direction that the algorithm ignores, and a description of that view.

    Direction is removed by summing opposite edges (A + A^T) if the algorithm uses weights and either ``graph`` has them
    or ``implementation`` supports them; otherwise by `Graph.undirected`.
    """
    algorithm = implementation.algorithm
    view = graph
    changes = []
    if graph.weighted and not algorithm.uses_weights:
        view = view.unweighted()
        changes.append("weights ignored")
    if graph.directed and not algorithm.uses_direction:
        accepts_weights = graph.weighted or "weighted" in implementation.supports
        if algorithm.uses_weights and accepts_weights:
            view = view.cached_symmetrized if algorithm.is_local else view.symmetrized()
            changes.append("A + A^T")
        else:
            view = view.undirected()
            changes.append("direction ignored")
    if changes:
        return view, f"{view.kind} ({', '.join(changes)})"
    return view, view.kind


def require_layer_support(catalog: Catalog, params: Algorithm) -> None:
    """Raise `UnsupportedError`, with the alternatives, unless the algorithm declares the data input ``layers``."""
    if params.inputs.get("layers") == "layers":
        return
    alternatives = catalog.find_algorithm_names(
        params.kind, lambda registration: registration.algorithm.inputs.get("layers") == "layers"
    )
    advice = "pass one layer, or their .union"
    if alternatives:
        advice = f"use {' or '.join(alternatives)}, or {advice}"
    raise UnsupportedError(f"{params.name} takes no layers; {advice}")
