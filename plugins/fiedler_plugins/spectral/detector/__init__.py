"""Spectral clustering."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit

Laplacian = Annotated[
    kit.linalg.LaplacianKind,
    Field(
        description="Which Laplacian to use. regularized adds the mean degree to every degree, so that small outlying "
        "branches don't dominate."
    ),
]


class Spectral(fd.Detector):
    """Group nodes by the Laplacian's first eigenvectors, into exactly k communities or the best number of them.

    The eigenvectors are coordinates, and k-means groups the points. ``details`` holds the ``eigenvalues``, the chosen
    ``k``, and the ``scores`` of each k that was tried. A directed graph is taken as A + A^T. Below a
    mean degree of 12, a sixteenth of the regularization is tried too, and the groups of higher modularity are kept.

    Each component is divided separately. Given k, one with at most 1/(4k) of the largest one's nodes is too small for
    a group, and joins the group of lowest volume. With k="auto", one with at most 1/16 is an undivided community, in
    addition to the k.

    >>> partition = fd.detect(fd.sample("three_cliques"), "spectral", choose_k="eigengap", laplacian="unnormalized")
    >>> partition.n_communities, partition.details["eigenvalues"][:4].round(2).tolist()
    (3, [0.0, 0.55, 0.55, 4.0])

    von Luxburg (2007), A tutorial on spectral clustering; Qin and Rohe (2013), Regularized spectral clustering under
    the degree-corrected stochastic blockmodel.
    """

    name = "spectral"
    reports_eigenvalues = True
    uses_direction = False

    k: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(default="auto", description="The number of communities.")
    choose_k: Literal["modularity", "eigengap", "silhouette", "bethe_hessian"] = Field(
        default="modularity",
        description='How k="auto" decides: by the highest modularity, eigengap or silhouette, or by the number of '
        "negative eigenvalues of the Bethe Hessian.",
    )
    max_k: int = Field(default=64, ge=2, description='The largest k that k="auto" tries.')
    laplacian: Laplacian = "regularized"
    assign: Literal["kmeans", "sign"] = Field(
        default="kmeans",
        description="How eigenvectors become communities: by k-means, or in two by the signs of the second one.",
    )

    @model_validator(mode="after")
    def _validate_sign_assignment(self) -> Self:
        if self.assign == "sign" and self.k not in (2, "auto"):
            raise ValueError(f'assign="sign" splits in two, so k={self.k} needs assign="kmeans"')
        return self

    def get_spectrum_params(self, count: int) -> Self:
        return type(self)(k=count, laplacian=self.laplacian)


def run_native(graph: fd.Graph, params: Spectral, context: fd.Context) -> fd.Detected:
    from fiedler_plugins.spectral.detector.clustering import cluster_graph

    return cluster_graph(graph, params, context.seed)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(Spectral, run_native, supports=["weighted"])]
