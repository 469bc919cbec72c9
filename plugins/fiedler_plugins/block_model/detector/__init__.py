"""Inference of a stochastic block model."""

from typing import Literal

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler_plugins.block_model.parameters import DegreeCorrection, Structure, WeightModelName, validate_nesting


class BlockInference(fd.Detector):
    """Infer groups of any kind, and how many there are, by minimum description length; noise gives one group.

    The nodes of a block link alike: to each other, to another block, or as a core does to its periphery. In a bipartite
    graph no block mixes the two node sets. Blocks may also differ only in their weights, which may be real or negative.
    ``details`` has the ``description_length`` in nats, and the ``weight_model`` used. The model ``normal`` applies to
    the weights' ranks if that is shorter, as with heavy tails, and then ``details["rank_transformed"]`` is True.

    >>> g = fd.generate("block_model", sizes=[60, 40], p_in=0.02, p_out=0.3, seed=0)
    >>> fd.detect(g, "block_model").sizes.tolist()
    [60, 40]

    Peixoto (2017), Nonparametric Bayesian inference of the microcanonical stochastic block model; Zhang and Peixoto
    (2020), Statistical inference of assortative community structures; Peixoto (2018), Nonparametric weighted
    stochastic block models.
    """

    name = "block_model"
    optimises = "description_length"
    uses_sides = True

    structure: Structure = "general"
    degree_correction: DegreeCorrection = True
    nested: bool = Field(
        default=False,
        description="Group the blocks too, recursively, which finds smaller ones. The result is the finest level, "
        "and its hierarchy has them all.",
    )
    k: int | None = Field(default=None, ge=1, description="The number of blocks, if it is not to be inferred.")
    effort: Literal["normal", "best"] = Field(
        default="normal", description="With best, up to 8 longer searches run, in 10 to 50 times the time."
    )
    probabilities: bool = Field(
        default=False,
        description="Also return each node's probability of being in each block, by sampling partitions.",
    )
    weight_model: WeightModelName = "auto"

    _validate_nested_structure = validate_nesting


def run_native(graph: fd.Graph, params: BlockInference, context: fd.Context) -> fd.Detected:
    """Return the inferred blocks and their description length.

    Raise `ParameterError` if ``params.k`` exceeds the node count. A graph without nodes gives an empty result of length
    0.
    """
    from fiedler_plugins.block_model.detector.inference import infer_blocks

    if (params.k or 0) > graph.n_nodes:
        raise fd.ParameterError(f"block_model: k={params.k} is more than the graph's {graph.n_nodes:,} nodes")
    if not graph.n_nodes:
        probabilities = np.zeros((0, 0)) if params.probabilities else None
        upper_labels = () if params.nested else None
        weight_model = "count" if params.weight_model == "auto" else params.weight_model
        details = {"description_length": 0.0, "weight_model": weight_model}
        return fd.Detected(np.zeros(0, int), details=details, probabilities=probabilities, above=upper_labels)
    return infer_blocks(graph, params, context)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(BlockInference, run_native, supports=["weighted", "directed", "signed"])]
