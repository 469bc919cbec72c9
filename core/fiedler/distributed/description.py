"""The statistics of a distributed graph."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from fiedler.distributed.graph import DistributedGraph
from fiedler.measures.description import Description
from fiedler.measures.description.statistics import compute_basic_statistics


def describe_distributed_graph(graph: DistributedGraph) -> Description:
    """Describe a distributed ``graph`` by its counts, degrees and components. The other statistics are NaN."""
    statistics: dict[str, Any] = {field.name: math.nan for field in fields(Description)}
    statistics |= {"paths_exact": False, "diameter": None}
    degrees = graph.degrees + np.where(graph.loops != 0, 2, 0)
    statistics |= compute_basic_statistics(graph, degrees, graph.parts.pieces())
    return Description(**statistics)
