"""Communities from edges and node features together.

`features` reduces the features to principal components, and `source_tests` decides which sources are informative.
`search` builds initial partitions with `clustering` and `merging`, and fits the model of `inference` from each.
`detection` runs these steps.
"""

from typing import ClassVar

from pydantic import Field

import fiedler as fd


class Attributed(fd.Detector):
    """Find communities from the edges and the node features together, and infer the weight of each source.

    ``features=`` is a dense or sparse matrix, a table, or the names of node attributes; text is one-hot encoded. Its
    columns are brought to one scale and reduced to at most 50 principal components. If linked nodes have significantly
    similar features, a block model is fitted by belief propagation, in which the features give each node's prior.
    Otherwise the edges are used alone if they have community structure, and k-means on the features if they have none.
    Up to 100 edges, the edges are always used. A directed graph is taken as A + A^T, and loops are ignored.

    ``details`` holds ``k``, and ``edge_weight`` and ``feature_weight``: each source's fraction of the information
    about the communities. A community need not be connected, and an isolated node is assigned by its features.

    >>> triangles = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> fd.detect(triangles, "attributed", features=["a", "a", "a", "b", "b", "b"]).communities
    [{0, 1, 2}, {3, 4, 5}]

    Newman and Clauset (2016), Structure and inference in annotated networks.
    """

    name = "attributed"
    uses_direction = False
    inputs: ClassVar = {"features": "features"}

    k: int | None = Field(default=None, ge=1, description="The number of communities. By default it is inferred.")
    max_k: int = Field(default=128, ge=2, description="The largest k that is inferred where the features are used.")


def run_native(graph: fd.Graph, params: Attributed, context: fd.Context) -> fd.Detected:
    from fiedler_plugins.detectors.attributed.detection import detect_communities

    return detect_communities(graph, context.data["features"], params, context.seed)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(Attributed, run_native, supports=["weighted"])]
