"""Similarity scores of two labelings (NMI, AMI and ARI), computed from their sparse contingency table.

The table is three parallel arrays with an entry for each nonzero cell: the row label, the column label and the number
of nodes that have both. scikit-learn's scores take a second to import, and its AMI visits every pair of communities.
"""

import numpy as np

from fiedler.runtime.arrays import Array, SparseArray, concatenate_ranges
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import spans

# The expected mutual information omits overlaps that are more standard deviations than this from their mean.
_MAX_STANDARD_DEVIATIONS = 12
# A contingency table with at most this many cells per node is counted in a dense array instead of by sorting.
_MAX_DENSE_CELLS_PER_NODE = 4
_SIZE_PAIRS_PER_BLOCK = 4096
_COMMUNITY_PAIRS_PER_BLOCK = 2**20


def count_label_overlaps(first_labels: Array, second_labels: Array) -> tuple[Array, Array, Array]:
    """Return the nonzero cells of the contingency table, sorted: first labels, second labels and node counts."""
    row_count = int(first_labels.max(initial=0)) + 1
    column_count = int(second_labels.max(initial=0)) + 1
    node_cells = first_labels.astype(np.int64, copy=False) * column_count + second_labels
    if row_count * column_count <= _MAX_DENSE_CELLS_PER_NODE * len(node_cells):
        dense_counts = np.bincount(node_cells)
        cells = dense_counts.nonzero()[0]
        counts = dense_counts[cells]
    else:
        cells, counts = np.unique(node_cells, return_counts=True)
    return cells // column_count, cells % column_count, counts


class ContingencyTable:
    """The community sizes of two labelings, and their overlaps. NMI and AMI are normalized by the mean entropy."""

    def __init__(self, first_labels: Array, second_labels: Array) -> None:
        rows, columns, counts = count_label_overlaps(first_labels, second_labels)
        row_sums = np.bincount(rows, counts)
        column_sums = np.bincount(columns, counts)
        self._n_nodes = len(first_labels)
        self._first_sizes = row_sums[row_sums > 0]
        self._second_sizes = column_sums[column_sums > 0]
        self._overlap_sizes = counts.astype(float)
        self._is_identical = len(self._first_sizes) == len(self._second_sizes) == len(counts)

    def compute_nmi(self) -> float:
        """Return the normalized mutual information."""
        if self._is_identical:
            return 1.0
        mutual_information, mean_entropy = self._compute_information()
        return mutual_information / mean_entropy

    def compute_ami(self) -> float:
        """Return the adjusted mutual information."""
        if self._is_identical:
            return 1.0
        mutual_information, mean_entropy = self._compute_information()
        expected = self._compute_expected_mutual_information()
        return (mutual_information - expected) / (mean_entropy - expected)

    def compute_ari(self) -> float:
        """Return the adjusted Rand index."""
        if self._is_identical:
            return 1.0
        first_pairs = _count_ordered_pairs(self._first_sizes)
        second_pairs = _count_ordered_pairs(self._second_sizes)
        common_pairs = _count_ordered_pairs(self._overlap_sizes)
        expected = first_pairs * second_pairs / (self._n_nodes * (self._n_nodes - 1))
        return (common_pairs - expected) / ((first_pairs + second_pairs) / 2 - expected)

    def _compute_information(self) -> tuple[float, float]:
        """Return the mutual information and the mean entropy of the two labelings."""
        first_entropy = _compute_entropy(self._first_sizes / self._n_nodes)
        second_entropy = _compute_entropy(self._second_sizes / self._n_nodes)
        joint_entropy = _compute_entropy(self._overlap_sizes / self._n_nodes)
        return max(first_entropy + second_entropy - joint_entropy, 0), (first_entropy + second_entropy) / 2

    def _compute_expected_mutual_information(self) -> float:
        """Return the mean mutual information of random labelings that have these community sizes.

        The overlap of two communities is hypergeometric and depends only on their sizes ``a`` and ``b``, so each pair
        of distinct sizes is evaluated once. Overlaps of negligible probability are omitted.
        """
        from scipy.special import gammaln

        n = self._n_nodes
        log_factorial = gammaln(np.arange(1, n + 2))
        first_sizes, first_counts = np.unique(self._first_sizes.astype(np.int64), return_counts=True)
        second_sizes, second_counts = np.unique(self._second_sizes.astype(np.int64), return_counts=True)
        total = 0.0
        for start, stop in spans(len(first_sizes), _SIZE_PAIRS_PER_BLOCK // len(second_sizes) + 1):
            checkpoint()
            a, b = (sizes.ravel() for sizes in np.meshgrid(first_sizes[start:stop], second_sizes, indexing="ij"))
            mean_overlap = a * b / n
            max_deviation = _MAX_STANDARD_DEVIATIONS * (np.sqrt(mean_overlap) + 1)
            min_overlap = np.maximum(np.maximum(a + b - n, 1), mean_overlap - max_deviation).astype(np.int64)
            max_overlap = np.minimum(np.minimum(a, b), mean_overlap + max_deviation).astype(np.int64)
            term_counts = max_overlap - min_overlap + 1
            log_margins = sum(log_factorial[size] for size in (a, b, n - a, n - b)) - log_factorial[n]

            # From here on, there is an element for each term: a pair of sizes with one possible overlap.
            pair = np.repeat(np.arange(len(a)), term_counts)
            overlap = concatenate_ranges(min_overlap, term_counts)
            a = a[pair]
            b = b[pair]
            log_cells = sum(log_factorial[size] for size in (overlap, a - overlap, b - overlap, n - a - b + overlap))
            terms = np.outer(first_counts[start:stop], second_counts).ravel()[pair]
            terms = terms * np.exp(log_margins[pair] - log_cells) * overlap * np.log(overlap / mean_overlap[pair])
            total += float(terms.sum()) / n
        return total


def _count_ordered_pairs(sizes: Array) -> float:
    """Return the number of ordered pairs of distinct nodes within groups of ``sizes``."""
    return float(sizes @ (sizes - 1))


def _compute_entropy(probabilities: Array) -> float:
    return -float(probabilities @ np.log(probabilities))


def compute_overlapping_nmi(first: SparseArray, second: SparseArray) -> float:
    """Return the NMI of two community-by-node membership matrices, as in McDaid, Greene and Hurley (2011).

    Each community is a binary variable over the nodes, conditioned on its best match in the other matrix.
    """
    first_entropy, first_information = _compute_cover_information(first, second)
    second_entropy, second_information = _compute_cover_information(second, first)
    if not first_entropy and not second_entropy:
        return 1.0
    return (first_information + second_information) / 2 / max(first_entropy, second_entropy)


def _compute_cover_information(cover: SparseArray, other_cover: SparseArray) -> tuple[float, float]:
    """Return ``(H(cover), H(cover) - H(cover | other_cover))``, where H is the entropy summed over communities."""
    from scipy.special import entr

    n_nodes = max(cover.shape[1], 1)
    sizes = cover.sum(axis=1)
    other_sizes = other_cover.sum(axis=1)
    entropies = _compute_binary_entropies(sizes / n_nodes)
    min_conditional_entropies = entropies.copy()
    blocks = spans(len(sizes), _COMMUNITY_PAIRS_PER_BLOCK // len(other_sizes) + 1) if len(other_sizes) else []
    for start, stop in blocks:
        overlap = (cover[start:stop] @ other_cover.T).toarray()
        size = sizes[start:stop, None]
        agreeing = entr(overlap / n_nodes) + entr((n_nodes - size - other_sizes + overlap) / n_nodes)
        disagreeing = entr((size - overlap) / n_nodes) + entr((other_sizes - overlap) / n_nodes)
        conditional_entropies = agreeing + disagreeing - _compute_binary_entropies(other_sizes / n_nodes)
        conditional_entropies[agreeing < disagreeing] = np.inf  # The complement of a community is not a match.
        min_conditional_entropies[start:stop] = np.minimum(entropies[start:stop], conditional_entropies.min(axis=1))
    return float(entropies.sum()), float((entropies - min_conditional_entropies).sum())


def _compute_binary_entropies(probabilities: Array) -> Array:
    from scipy.special import entr

    entropies: Array = entr(probabilities) + entr(1 - probabilities)
    return entropies
