"""node2vec: biased random walks from `walk_kernels` are the training corpus of the skip-gram in `skipgram_kernels`."""

from pydantic import Field

import fiedler as fd


class Node2Vec(fd.Embedder):
    """Vectors from biased random walks, learned with word2vec's skip-gram model; needs no features.

    A walk that came from t steps to x with the edge's weight times 1/p if x is t, 1 if t has an edge to x, and 1/q
    otherwise. It follows direction, and stops at a node without outgoing edges. An isolated node's vector is zero.
    Negative samples are uniform, the learning rate is lower on sparse graphs, and a vector includes a fraction of its
    context vector.

    >>> fd.embed(fd.sample("karate"), "node2vec", dim=16, q=0.5).vectors.shape
    (34, 16)

    Grover and Leskovec (2016), node2vec: scalable feature learning for networks.
    """

    name = "node2vec"

    dim: int = Field(default=128, ge=1, description="The length of each vector.")
    p: float = Field(
        default=1, ge=1e-9, le=1e9, description="The return parameter. Higher values make backtracking less likely."
    )
    q: float = Field(
        default=1, ge=1e-9, le=1e9, description="The in-out parameter. Higher values keep a walk more local."
    )
    walks: int = Field(default=10, ge=1, description="The number of walks from each node.")
    walk_length: int = Field(default=80, ge=2, le=100_000, description="The number of nodes in each walk.")
    window: int = Field(
        default=10, ge=1, description="The context window: nodes within this many steps on a walk get similar vectors."
    )

    def get_pooling_params(self) -> None:
        """Return None: the axes of the vectors are random, so no parameters make their mean a graph invariant."""


def run_native(graph: fd.Graph, params: Node2Vec, context: fd.Context) -> fd.Embedded:
    from fiedler_plugins.embedders.node2vec.training import train_node2vec

    return fd.Embedded(train_node2vec(graph.rescaled(), params, context.seed))


@fd.hookimpl
def fiedler_embedders() -> list[fd.Implementation]:
    return [fd.Implementation(Node2Vec, run_native, supports=["weighted", "directed"])]
