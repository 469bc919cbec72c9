"""The result type for a graph's summary statistics."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.notebook import render_html_table
from fiedler.runtime.tabular import Tabular

_MIN_FRACTION_FOR_ALL_REACHABLE = 1 - 1e-13  # Allows for rounding error.


@dataclass(frozen=True, eq=False, repr=False)
class Description(Tabular):
    """The statistics of a graph, as returned by `describe`. It prints as a table.

    Only connectivity and expansion use weights, on A + A^T if the graph is directed. A distributed graph has only its
    counts, degrees and components; the other statistics are NaN, and the diameter is None.

    Attributes
    ----------
    n_nodes, n_edges, n_components : int
    directed : bool
    density : float
        The fraction of node pairs that have an edge, excluding self-loops.
    mean_degree, max_degree : number
        A self-loop counts twice. In a directed graph, the degree is the in-degree plus the out-degree.
    degree_distribution : array
        The fraction of nodes that have each degree.
    mean_clustering, transitivity : float
        As in `Clustering`.
    giant_share : float
        The fraction of nodes that are in the largest component.
    mean_path_length, path_length_error, paths_exact, reachable_share, diameter, effective_diameter
        As in `PathLengths`.
    assortativity : float
        The correlation between the degrees at the two endpoints of an edge.
    algebraic_connectivity : float
        The Laplacian's second smallest eigenvalue: zero for a disconnected graph, and NaN for a signed one.
    expansion_lower, expansion_upper : float
        Bounds on the edge expansion, which are zero for a disconnected graph.
    giant_algebraic_connectivity, giant_expansion_lower, giant_expansion_upper : float
        The same three statistics for the largest component.

    Examples
    --------
    >>> import fiedler as fd
    >>> description = fd.describe(fd.sample("karate"))
    >>> description.n_components, description.max_degree, description.diameter
    (1, 17, 5)
    """

    n_nodes: int
    n_edges: int
    directed: bool
    density: float
    mean_degree: float
    max_degree: int
    degree_distribution: Array
    mean_clustering: float
    transitivity: float
    n_components: int
    giant_share: float
    mean_path_length: float
    path_length_error: float
    paths_exact: bool
    reachable_share: float
    diameter: int | None
    effective_diameter: float
    assortativity: float
    algebraic_connectivity: float
    expansion_lower: float
    expansion_upper: float
    giant_algebraic_connectivity: float
    giant_expansion_lower: float
    giant_expansion_upper: float

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics by name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"degree_distribution": self.degree_distribution.tolist()}

    def columns(self) -> dict[str, Array]:
        numbers = {name: value for name, value in self.to_dict().items() if not isinstance(value, list)}
        return {"statistic": np.array(list(numbers), object), "value": np.array(list(numbers.values()), float)}

    def format_rows(self) -> list[tuple[str, str]]:
        """Return a (name, formatted value) row for each statistic, with any qualifications."""
        estimate_suffix = "" if self.paths_exact else " (estimate)"
        error_suffix = "" if self.paths_exact else f" +/- {self.path_length_error:.2g}"
        diameter_prefix = "" if self.paths_exact else "at least "
        reachable_suffix = ""
        if self.reachable_share < _MIN_FRACTION_FOR_ALL_REACHABLE:
            reachable_suffix = f", over the {self.reachable_share:.1%} of pairs that are reachable"
        giant_suffix = " of the giant component" if self.n_components > 1 else ""
        lower = self.giant_expansion_lower
        upper = self.giant_expansion_upper
        expansion = f"{lower:.4g}" if lower == upper else f"from {lower:.4g} to {upper:.4g}"
        count_rows = [
            ("nodes", f"{self.n_nodes:,}"),
            ("arcs" if self.directed else "edges", f"{self.n_edges:,}"),
            ("density", f"{self.density:.4g}"),
            ("degree", f"mean {self.mean_degree:.4g}, largest {self.max_degree:,}"),
        ]
        component_row = (
            "components",
            f"{self.n_components:,}, with {self.giant_share:.1%} of the nodes in the largest",
        )
        if self.diameter is None:
            return [*count_rows, component_row, ("the rest", "not computed, as the graph was read in parts")]
        return [
            *count_rows,
            ("mean clustering", f"{self.mean_clustering:.4f}"),
            ("transitivity", f"{self.transitivity:.4f}"),
            component_row,
            ("mean path length", f"{self.mean_path_length:.4f}{error_suffix}{estimate_suffix}{reachable_suffix}"),
            ("diameter", f"{diameter_prefix}{self.diameter}"),
            ("effective diameter", f"{self.effective_diameter:.2f}{estimate_suffix}"),
            ("assortativity", f"{self.assortativity:.4f}"),
            ("algebraic connectivity", f"{self.giant_algebraic_connectivity:.4g}{giant_suffix}"),
            ("edge expansion", f"{expansion}{giant_suffix}"),
        ]

    def _repr_html_(self) -> str:
        return render_html_table("Description", [("statistic", "value"), *self.format_rows()])

    def __repr__(self) -> str:
        return "\n".join(f"{name:<24}{text}" for name, text in self.format_rows())
