"""A message-passing graph neural network that needs PyTorch only for training.

`network` defines the forward pass for both numpy and PyTorch. The weights come from `closed_form` or from `training`,
are stored in a `GNNModel`, and are applied by `inference`.
"""

from typing import ClassVar, Literal

from pydantic import Field

import fiedler as fd
from fiedler_plugins.embedders.gnn.label_validation import MinusOne
from fiedler_plugins.embedders.gnn.model import Activation, Aggregator, GNNModel, Neighbors

__all__ = ["GNN", "GNNModel"]


class GNN(fd.Embedder):
    """Mix each node's features with the mean of its neighbours', layer by layer.

    H_0 = X and H_(l+1) = act(D^-1 A H_l W_l^T + H_l B_l^T); a node without neighbours aggregates zero. Without
    features, nodes are described by their degrees. The weights come from ``model=``, or from one of three fits:

    With ``labels=`` it is trained to classify, and stops early on ``validation=`` (more labels, or a fraction to
    hold out; a fifth by default). ``training="unsupervised"`` makes neighbours similar and all pairs dissimilar.
    Both need PyTorch. Otherwise the first layer projects onto the principal directions of the aggregated features, and
    the others smooth; rare sparse features get higher weights.

    All nodes share the weights, so the result's ``model`` also embeds unseen graphs.

    >>> fitted = fd.embed(fd.sample("karate"), "gnn", dim=8).model
    >>> fd.embed(fd.sample("les_miserables"), model=fitted).vectors.shape
    (77, 8)

    Hamilton, Ying and Leskovec (2017), Inductive representation learning on large graphs.
    """

    name = "gnn"
    inputs: ClassVar = {"features": "features", "model": "model", "labels": "labels", "validation": "labels"}

    dim: int | None = Field(
        default=None, ge=1, description="The length of each vector. By default 64, or up to 512 if unsupervised."
    )
    layers: int | None = Field(
        default=None, ge=1, description="The number of layers with weights. By default 2, or 1 if unsupervised."
    )
    activation: Activation | None = Field(
        default=None,
        description="The function applied after each layer. By default, relu if supervised and otherwise identity.",
    )
    aggregator: Aggregator = Field(
        default="mean",
        description="How neighbours' vectors are combined. gcn sums them and the node's, scaled by both degrees.",
    )
    neighbors: Neighbors = Field(
        default="both",
        description="In a directed graph, whether a node aggregates over its incoming edges, its outgoing ones, or "
        "both.",
    )
    training: Literal["none", "supervised", "unsupervised"] | None = Field(
        default=None,
        description="How the weights are learnt. By default, supervised if there are labels and otherwise none.",
    )
    minus_one: MinusOne | None = Field(
        default=None,
        description="Whether a label of -1 means unknown, or is a class. Required where -1 occurs, unless the only "
        "other label is 1.",
    )
    smoothing: int | None = Field(
        default=None,
        ge=0,
        description="The number of rounds of averaging over neighbours after the trained layers. With any, a node and "
        "its neighbours share one weight matrix. By default there are some, unless neighbours tend to "
        "differ in label.",
    )
    epochs: int | None = Field(default=None, ge=1, description="The maximum number of training passes over the nodes.")
    learning_rate: float | None = Field(
        default=None, gt=0, description="The learning rate of Adam. By default 0.01, or 0.001 if unsupervised."
    )
    weight_decay: float | None = Field(
        default=None,
        ge=0,
        description="The L2 penalty in supervised training. By default 0.0005, or 0.01 on smoothed sparse features.",
    )
    dropout: float | None = Field(
        default=None,
        ge=0,
        lt=1,
        description="The dropout rate in training. By default 0.5, or more on smoothed sparse features.",
    )
    consistency: float = Field(
        default=1,
        ge=0,
        description="With smoothing, the weight of the loss that pushes unlabelled nodes to confident predictions.",
    )
    patience: int = Field(
        default=150, ge=1, description="Stop after this many steps without better validation accuracy."
    )
    batch_size: int | None = Field(
        default=None,
        ge=1,
        description="The number of nodes in a training step; by default, all of them if they fit in memory.",
    )
    fanout: int = Field(default=10, ge=1, description="The number of neighbours sampled for each node of a mini-batch.")
    device: str = Field(
        default="auto", description="cpu, cuda, cuda:1 and so on; auto takes a CUDA GPU if there is one."
    )


def run_native(graph: fd.Graph, params: GNN, context: fd.Context) -> fd.Embedded:
    from fiedler_plugins.embedders.gnn.embed import embed_nodes

    return embed_nodes(graph, params, context)


@fd.hookimpl
def fiedler_embedders() -> list[fd.Implementation]:
    return [fd.Implementation(GNN, run_native, supports=["weighted", "directed"], load_model=GNNModel.from_contents)]
