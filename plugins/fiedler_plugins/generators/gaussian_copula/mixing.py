"""Choose the axes on which the copula is fitted: the table's columns, or their independent components.

Columns such as ``a`` and ``a + b``, with skewed ``a`` and ``b``, fill a wedge, which no Gaussian copula of the columns
has. On the independent components it is a copula again. The axes that give the lower entropy fit better.
"""

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.generators.gaussian_copula.copula import compute_normal_scores

# Independent components are estimated reliably only for few columns and many rows.
_MAX_COLUMNS = 32
_MIN_ROWS_PER_COLUMN = 10
_MAX_SAMPLE_ROWS = 10_000
_ITERATIONS = 100
_MIN_RELATIVE_VARIANCE = 1e-10


def fit_unmixing(rows: Array) -> Array | None:
    """Return the matrix W for which ``rows @ W`` are independent components, or None to keep the columns.

    It is None if the components do not lower the estimated entropy, or cannot be estimated: the column count is outside
    2..32, there are under 10 rows per column, or the columns are discrete or collinear.
    """
    rows = rows[:: len(rows) // _MAX_SAMPLE_ROWS + 1]
    row_count, column_count = rows.shape
    if not 2 <= column_count <= min(_MAX_COLUMNS, row_count // _MIN_ROWS_PER_COLUMN):
        return None
    column_entropy = _estimate_entropy(rows)
    if not np.isfinite(column_entropy):  # Values repeat, so the columns are discrete and must stay so.
        return None
    standard_deviations = rows.std(axis=0)
    variances, axes = np.linalg.eigh(np.corrcoef(rows.T))
    if variances[0] < _MIN_RELATIVE_VARIANCE * variances[-1]:
        return None
    whitening = axes / np.sqrt(variances) / standard_deviations[:, None]
    unmixing: Array = whitening @ _run_fast_ica((rows - rows.mean(axis=0)) @ whitening)
    component_entropy = _estimate_entropy(rows @ unmixing) - np.linalg.slogdet(unmixing)[1]
    return unmixing if component_entropy < column_entropy else None


def _run_fast_ica(whitened_rows: Array) -> Array:
    """Return the orthogonal matrix R for which the columns of ``whitened_rows @ R`` are independent components.

    It runs 100 iterations of symmetric FastICA with the log-cosh contrast (Hyvarinen, 1999). scikit-learn's FastICA is
    not used because it warns when it does not converge, as on Gaussian columns, for which any rotation is valid.
    """
    rotation = kit.block_rng(0).standard_normal((whitened_rows.shape[1],) * 2)
    for _ in range(_ITERATIONS):
        left, _, right = np.linalg.svd(rotation)
        orthogonal = left @ right
        contrast = np.tanh(whitened_rows @ orthogonal)
        rotation = whitened_rows.T @ contrast / len(whitened_rows) - orthogonal * (1 - contrast**2).mean(axis=0)
    result: Array = orthogonal
    return result


def _estimate_entropy(rows: Array) -> float:
    """Return the entropy of ``rows`` under a Gaussian copula model, up to a constant.

    The marginal entropies are estimated by Vasicek's spacings. Return -inf if ties make a spacing zero.
    """
    sorted_rows = np.sort(rows, axis=0)
    window = max(int(np.sqrt(len(rows)) / 2), 1)
    spacings = sorted_rows[window:] - sorted_rows[:-window]
    if not spacings.all():
        return -np.inf
    scores = compute_normal_scores(rows)
    return float(np.log(spacings).mean(axis=0).sum() + np.linalg.slogdet(scores.T @ scores)[1] / 2)
