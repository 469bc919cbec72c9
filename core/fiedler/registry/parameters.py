"""Resolve the method and the keywords of a call to a validated parameter model and its data inputs."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from fiedler.contract.algorithms import Algorithm, Embedder
from fiedler.contract.format import ReadOptions
from fiedler.contract.kinds import KINDS, get_kind
from fiedler.registry.catalog import Catalog
from fiedler.registry.config import Config
from fiedler.runtime.errors import InputError, ParameterError, UnsupportedError
from fiedler.runtime.provenance import Provenance

DEFAULT_DETECTOR = str(KINDS["detector"].default)
PartitionMethod: TypeAlias = Literal[
    "leiden",
    "louvain",
    "infomap",
    "label_propagation",
    "spectral",
    "girvan_newman",
    "block_model",
    "attributed",
    "walktrap",
    "fast_greedy",
    "leading_eigenvector",
]
CoverMethod: TypeAlias = Literal["clique_percolation", "ego_splitting", "local", "overlapping"]
"""Only for type checkers and editors. Any other detector is annotated as returning ``Partition | Any``."""
_EMBED_INPUT_NAMES = ("features", "labels", "model")
"""The data inputs in the signature of `fiedler.embed`, which passes None for those that the caller omits."""

_AlgorithmT = TypeVar("_AlgorithmT", bound=Algorithm)


def get_default_method(catalog: Catalog, kind: str, keywords: Mapping[str, Any]) -> str | None:
    """Return the name of the algorithm of ``kind`` for a call with ``keywords`` and no method.

    For an embedder, a ``model`` selects the one that trained it, and ``features`` or ``labels`` select one that
    declares them. Otherwise return the default of ``kind``, or None if it has none.
    """
    input_names = {name for name in _EMBED_INPUT_NAMES if keywords.get(name) is not None}
    if kind == "embedder" and input_names:
        if hasattr(keywords.get("model"), "algorithm"):
            return str(keywords["model"].algorithm)
        embedder = catalog.find_capable_algorithm(Embedder, lambda candidate: input_names <= candidate.inputs.keys())
        if embedder is not None:
            return embedder.name
    return get_kind(kind).default


def resolve_parameters(
    catalog: Catalog, config: Config, kind: str, method: Any, keywords: dict[str, Any]
) -> tuple[Algorithm, dict[str, Any]]:
    """Return the validated parameter model of a call, and the data inputs among ``keywords`` that are not None.

    ``method`` is a name, a parameter model, its class, or None for the default of ``kind``. ``keywords`` override the
    values set on a parameter model, and those override ``config``. Raise `InputError` for an unknown method, an
    undeclared data input, or an unknown or invalid parameter.
    """
    if method is None:
        method = get_default_method(catalog, kind, keywords)
    algorithm = _resolve_algorithm(catalog, kind, method)
    _reject_unsupported_inputs(catalog, kind, algorithm, keywords)

    keywords = {name: value for name, value in keywords.items() if value is not None or name not in _EMBED_INPUT_NAMES}
    for name in keywords.keys() - {*algorithm.model_fields, *algorithm.inputs}:
        hint = _get_misplaced_keyword_hint(catalog, kind, name)
        if hint:
            raise ParameterError(f"{algorithm.name}: unknown parameter {name!r}; {hint}")

    values = dict(config.get_algorithm_tables(kind).get(algorithm.name, {}))
    values.pop("backend", None)
    if isinstance(method, Algorithm):
        values |= {name: getattr(method, name) for name in method.model_fields_set}
    values |= {name: value for name, value in keywords.items() if name not in algorithm.inputs}
    data = {name: keywords[name] for name in algorithm.inputs if keywords.get(name) is not None}
    return algorithm(**values), data


def make_default_params(algorithm: type[_AlgorithmT]) -> _AlgorithmT:
    """Return the default parameters of ``algorithm``, each set explicitly so that it overrides the configuration."""
    default_values = algorithm().model_dump()
    return algorithm(**default_values)


def _resolve_algorithm(catalog: Catalog, kind: str, method: Any) -> type[Algorithm]:
    """Return the registered class for ``method``, which is a name, a parameter model or the class of one.

    Raise `InputError` if ``kind`` has no algorithm of that name, or another class is registered under it.
    """
    is_model_class = isinstance(method, type) and issubclass(method, Algorithm)
    if not is_model_class and not isinstance(method, Algorithm):
        return catalog.get_algorithm(kind, method)
    algorithm = catalog.get_algorithm(kind, getattr(method, "name", ""))
    if algorithm not in (method, type(method)):
        raise InputError(f"{method!r} is not the model that is registered as the {kind} {algorithm.name!r}")
    return algorithm


def _reject_unsupported_inputs(
    catalog: Catalog, kind: str, algorithm: type[Algorithm], keywords: Mapping[str, Any]
) -> None:
    """Raise `InputError` if ``keywords`` has features, labels or a model that ``algorithm`` doesn't declare."""
    for input_name in _EMBED_INPUT_NAMES:
        if keywords.get(input_name) is None or input_name in algorithm.inputs:
            continue
        message = f"{algorithm.name} takes no {input_name}"
        alternatives = [name for name, other in catalog.get_algorithms(kind).items() if input_name in other.inputs]
        if alternatives:
            message += f"; use {' or '.join(alternatives)}"
        raise InputError(message)


def find_optimised_score_name(catalog: Catalog, provenance: Provenance | None) -> str | None:
    """Return the score that the detector of ``provenance`` optimises, or None if it is unregistered or names none."""
    if provenance is None or ("detector", provenance.algorithm) not in catalog.registrations:
        return None
    detector = catalog.get_algorithm("detector", provenance.algorithm)(**provenance.params)
    return getattr(detector, "optimises", None)


def find_optimised_score(catalog: Catalog, provenance: Provenance | None) -> tuple[str | None, dict[str, Any]]:
    """Return the name of the score that the detector of ``provenance`` optimises, and the score's parameters.

    These are the ``provenance.params`` that the score also declares. Return ``(None, {})`` if ``provenance`` is None,
    or its detector is not registered or optimises no score.
    """
    score_name = find_optimised_score_name(catalog, provenance)
    if provenance is None or score_name is None:
        return None, {}
    score_fields = catalog.get_algorithm("score", score_name).model_fields
    return score_name, {name: value for name, value in provenance.params.items() if name in score_fields}


def _get_misplaced_keyword_hint(catalog: Catalog, kind: str, name: str) -> str | None:
    """Return a hint about the function or the algorithms that accept the keyword ``name``, or None."""
    if name == "coupling":
        return "it requires Layers as the input, such as g.layers(column) (--layers)"
    if name == "random_state":
        return "use seed="
    if kind == "generator":
        return None
    if name in (*ReadOptions.model_fields, "nodes"):
        return f"it is a read option, as in fd.read(path, {name}=...) or fd.as_graph"
    algorithm_names = [other.name for other in catalog.get_algorithms(kind).values() if name in other.model_fields]
    if algorithm_names:
        return f"it belongs to {' and '.join(algorithm_names)}"
    return None


def infer_kind(catalog: Catalog, method: Any, *, has_graph: bool) -> str:
    """Return the kind of algorithm that ``method`` is.

    A parameter model knows its kind. A name is a generator unless ``has_graph``, and otherwise belongs to the first
    kind that registers it, or to "detector".
    """
    if hasattr(method, "kind"):
        return str(method.kind)
    if not has_graph:
        return "generator"
    return next((kind for kind in KINDS if (kind, method) in catalog.registrations), "detector")


def split_read_options(
    catalog: Catalog, method: Any, keywords: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the read options among ``keywords``, and the remaining keywords.

    A keyword that is also a parameter or a data input of the detector ``method`` is not a read option.
    """
    detector = catalog.get_algorithm("detector", getattr(method, "name", method) or DEFAULT_DETECTOR)
    return partition_keywords(keywords, ReadOptions.model_fields, detector)


def partition_keywords(
    keywords: dict[str, Any], option_names: Iterable[str], algorithm: type[Algorithm] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the ``keywords`` that are in ``option_names`` and that ``algorithm`` doesn't declare, and the rest."""
    selected_names = set(option_names)
    if algorithm is not None:
        selected_names -= {*algorithm.model_fields, *algorithm.inputs}
    options = {name: value for name, value in keywords.items() if name in selected_names}
    return options, {name: value for name, value in keywords.items() if name not in selected_names}


def resolve_pooling_params(catalog: Catalog, provenance: Provenance) -> Embedder | None:
    """Return the embedder parameters that give vectors independent of the node order, for `Embedding.pooled`.

    Return None if they equal those of ``provenance``, or if its embedder is not registered. Raise `UnsupportedError` if
    the vectors depend on the node order under any parameters.
    """
    embedder = catalog.get_algorithms("embedder").get(provenance.algorithm)
    if embedder is None or not issubclass(embedder, Embedder):
        return None
    params = embedder(**provenance.params)
    pooling_params = params.get_pooling_params()
    if pooling_params is None:
        raise UnsupportedError(
            f"the vectors of {params.name} depend on the order of the nodes, so they can't be pooled; "
            "use another embedder, or take .vectors.mean(axis=0) to compare within this one embedding"
        )
    if pooling_params.model_dump() == params.model_dump():
        return None
    return pooling_params
