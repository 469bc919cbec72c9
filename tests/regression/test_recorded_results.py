"""A seed's labels, graphs and vectors change only on purpose."""

import numpy as np
import pytest

from tests.regression.cases import CASES, RECORDED_PATH


@pytest.mark.parametrize("name", CASES)
def test_seeded_output_matches_recording(name):
    with np.load(RECORDED_PATH) as recordings:
        expected = recordings[name]
    actual = CASES[name]()
    if np.issubdtype(expected.dtype, np.integer):
        np.testing.assert_array_equal(actual, expected)
    else:
        # Vectors are float32, and their rounding depends on the CPU and the BLAS library.
        tolerance = 1e-4 if expected.dtype == np.float32 else 1e-7
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
