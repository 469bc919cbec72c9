"""The assignment step of k-means, given the matrix product that BLAS computes."""

from fiedler.kit import Array, jit


@jit(borrows=True, fastmath=True)
def assign_points(
    points: Array, products: Array, half_squared_norms: Array, labels: Array, sums: Array, counts: Array
) -> tuple[int, float]:
    """Label each point with its nearest centre, which maximises ``products`` minus ``half_squared_norms``.

    Add the points to ``sums`` and ``counts``, and return the number of changed labels and the sum of those maxima.
    """
    changed_count = 0
    total_score = 0.0
    for point in range(len(points)):
        nearest = 0
        max_score = products[point, 0] - half_squared_norms[0]
        for centre in range(1, len(half_squared_norms)):
            score = products[point, centre] - half_squared_norms[centre]
            nearest = centre if score > max_score else nearest
            max_score = max(score, max_score)
        changed_count += labels[point] != nearest  # Branch-free.
        total_score += max_score
        labels[point] = nearest
        counts[nearest] += 1
        for axis in range(points.shape[1]):
            sums[nearest, axis] += points[point, axis]
    return changed_count, total_score
