"""The ``description_length`` score, for which a nested model's higher levels come from the detector's search."""

from pydantic import Field

import fiedler as fd
from fiedler.kit import Array
from fiedler_plugins.block_model.parameters import DegreeCorrection, Structure, WeightModelName, validate_nesting


class DescriptionLength(fd.Score):
    """The nats needed to encode the blocks and then the graph, in a stochastic block model; lower is better.

    It needs no significance test: a partition with a longer description than a single block explains nothing. With
    ``weight_model="auto"`` it is the minimum over the weight models, whose lengths are comparable.

    >>> round(fd.score(fd.sample("karate"), [0] * 34, "description_length"), 2)
    222.89

    Peixoto (2017), Nonparametric Bayesian inference of the microcanonical stochastic block model; Zhang and Peixoto
    (2020), Statistical inference of assortative community structures; Peixoto (2018), Nonparametric weighted
    stochastic block models.
    """

    name = "description_length"
    report_description = "The description length, which falls as the groups explain more of the links,"
    higher_is_better = False

    structure: Structure = "general"
    degree_correction: DegreeCorrection = True
    nested: bool = Field(
        default=False, description="Use the nested block model, with the best higher levels that a search finds."
    )
    weight_model: WeightModelName = "auto"

    _validate_nesting = validate_nesting


def run_native(graph: fd.Graph, labels: Array, params: DescriptionLength, context: fd.Context) -> float:
    """Return the description length of ``labels`` in nats. If ``params.nested``, search for the upper levels first."""
    from fiedler_plugins.block_model.description_length.kernels import Supernodes
    from fiedler_plugins.block_model.description_length.supernodes import aggregate_supernodes
    from fiedler_plugins.block_model.description_length.terms import compute_description_length
    from fiedler_plugins.block_model.description_length.weight_models import WeightModelCandidates

    is_assortative = params.structure == "assortative"

    def compute_edge_length(nodes: Supernodes) -> float:
        """Return the length of ``labels`` and of the edges of ``nodes``."""
        if params.nested and graph.n_nodes:
            from fiedler_plugins.block_model.detector.inference import compute_nested_length

            return compute_nested_length(nodes, labels, context)
        return compute_description_length(nodes, [aggregate_supernodes(nodes, labels)], assortative=is_assortative)

    candidates = WeightModelCandidates(graph, params.weight_model, is_degree_corrected=params.degree_correction)
    length, _ = candidates.select_model(labels, compute_edge_length, assortative=is_assortative)
    return length


@fd.hookimpl
def fiedler_scores() -> list[fd.Implementation]:
    return [fd.Implementation(DescriptionLength, run_native, supports=["weighted", "directed", "signed"])]
