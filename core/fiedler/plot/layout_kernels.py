"""The pairwise repulsion step that separates overlapping discs."""

import math

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit

_MIN_DISTANCE = 1e-9  # Avoids division by zero for coincident centers.


@jit(borrows=True)
def compute_repulsion(centers: Array, radii: Array, gap: float, displacements: Array) -> float:
    """Overwrite ``displacements`` with each disc's sum of the moves that would put each pair at least ``gap`` apart.

    Return the largest overlap, which is the amount by which a pair's separation is less than ``gap``, or 0. Each disc
    of a pair moves in proportion to the area of the other. ``centers`` is not modified.
    """
    max_overlap = 0.0
    for first in range(len(radii)):
        displacements[first, 0] = 0
        displacements[first, 1] = 0
        for second in range(first):
            dx = centers[first, 0] - centers[second, 0]
            dy = centers[first, 1] - centers[second, 1]
            required_distance = radii[first] + radii[second] + gap
            if dx * dx + dy * dy < required_distance * required_distance:
                distance = max(math.sqrt(dx * dx + dy * dy), _MIN_DISTANCE)
                overlap = required_distance - distance
                max_overlap = max(max_overlap, overlap)
                first_area = radii[first] ** 2
                second_area = radii[second] ** 2
                scale = overlap / distance / (first_area + second_area)
                displacements[first, 0] += dx * scale * second_area
                displacements[first, 1] += dy * scale * second_area
                displacements[second, 0] -= dx * scale * first_area
                displacements[second, 1] -= dy * scale * first_area
    return max_overlap
