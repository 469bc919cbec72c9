"""Run the selected implementation on a graph in memory, and record its provenance."""

import inspect
from collections.abc import Callable
from typing import Any

from fiedler.contract.algorithms import Algorithm, Generator
from fiedler.contract.context import Context, DataInputs
from fiedler.contract.kinds import KINDS
from fiedler.graph.graph import Graph
from fiedler.graph.origin import Recipe
from fiedler.graph.weights import AUTO
from fiedler.registry.catalog import Catalog, Registration
from fiedler.registry.selection import Candidate, make_graph_view
from fiedler.runtime.errors import ParameterError, PluginError, format_unknown_name
from fiedler.runtime.plugin_errors import wrap_plugin_errors
from fiedler.runtime.provenance import AlignedInput, Provenance
from fiedler.runtime.settings import checkpoint


def run_candidate(
    catalog: Catalog,
    candidate: Candidate,
    params: Algorithm,
    graph: Graph | None,
    arguments: list[Any],
    inputs: dict[str, AlignedInput],
    seed: int,
) -> Any:
    """Call the function of ``candidate``, and return its validated output as a result with provenance.

    ``graph`` is None for a generator; otherwise the function receives its `make_graph_view`, converted for the backend.
    ``arguments`` follow the graph in the call, and the data ``inputs`` and ``seed`` are passed in the `Context`. An
    unexpected exception is raised as `PluginError`.
    """
    implementation = candidate.registration.implementation
    kind = KINDS[params.kind]
    context = Context(seed, DataInputs({name: data_input.value for name, data_input in inputs.items()}))
    checkpoint()
    with wrap_plugin_errors(candidate.registration.plugin, f"failed in {params.name} on {candidate.backend}"):
        if graph is None:
            graph = _convert_generated_graph(catalog, implementation.function(params, context))
            output = graph
            view_description = None
            recipe = Recipe()
        else:
            view, view_description = make_graph_view(implementation, graph)
            backend_graph = catalog.backends[candidate.backend].from_fiedler(view.anonymous(sides=params.uses_sides))
            output = implementation.function(backend_graph, *arguments, params, context)
            recipe = graph.origin.recipe
        provenance = make_provenance(candidate, params, seed, view_description, inputs, recipe)
        return kind.build_result(kind.validate_output(output, graph), graph, provenance)


def run_fit(
    catalog: Catalog, registration: Registration, graph: Graph, context: Context, options: dict[str, Any]
) -> Generator:
    """Return the generator parameters that ``registration`` fits to ``graph`` without its weights and self-loops.

    ``options`` are keywords for its ``fit`` function; an unknown one raises `ParameterError`. Raise `PluginError` if
    the function raises an unexpected exception or returns another type.
    """
    implementation = registration.implementation
    algorithm = implementation.algorithm
    assert implementation.fit is not None
    _validate_fit_options(algorithm.name, implementation.fit, options)
    with wrap_plugin_errors(registration.plugin, f"failed in fitting {algorithm.name}"):
        simple_graph = graph.unweighted().without_loops().anonymous(sides=algorithm.uses_sides)
        backend_graph = catalog.backends[implementation.backend].from_fiedler(simple_graph)
        model = implementation.fit(backend_graph, context, **options)
        if not isinstance(model, algorithm):
            raise PluginError(f"it returned {model!r:.60}, where a {algorithm.__name__} was expected")
        return model


def _validate_fit_options(algorithm_name: str, fit: Callable[..., Generator], options: dict[str, Any]) -> None:
    """Raise `ParameterError` for any of ``options`` that the function ``fit`` doesn't accept."""
    parameters = list(inspect.signature(fit).parameters.values())[2:]  # Those after ``graph`` and ``context``.
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    accepted_names = [parameter.name for parameter in parameters]
    for name in options:
        if name not in accepted_names:
            raise ParameterError(f"fitting {algorithm_name}: {format_unknown_name('option', name, accepted_names)}")


def make_provenance(
    candidate: Candidate,
    params: Algorithm,
    seed: int,
    view: str | None,
    inputs: dict[str, AlignedInput],
    recipe: Recipe,
) -> Provenance:
    """Return the provenance of a run. That of a detector also retains the values of the data ``inputs``.

    ``view`` describes the graph that the algorithm received, as `make_graph_view` does. ``recipe`` is that of the input
    graph's origin.
    """
    plugin = candidate.registration.plugin
    provenance = Provenance(
        algorithm=params.name,
        backend=candidate.backend,
        plugin=plugin.name,
        distribution=plugin.distribution,
        version=plugin.version,
        params=params.model_dump(),
        seed=seed,
        reason=candidate.reason,
        view=view,
        inputs={name: data_input.source for name, data_input in inputs.items()},
        **recipe.to_provenance_fields(),
    )
    return provenance.attach_inputs(inputs if params.kind == "detector" else {})


def _convert_generated_graph(catalog: Catalog, output: Any) -> Graph:
    """Convert a generator's ``output`` to a `Graph`. Raise `PluginError` if no backend can convert its type."""
    for backend in catalog.backends.values():
        if backend.can_convert(output):
            return backend.to_fiedler(output, AUTO)
    raise PluginError(f"it returned {output!r:.60}, where a graph was expected")
