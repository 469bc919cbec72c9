"""Label propagation as an `Objective`: sweeps over the active nodes, until every node has a dominant label."""

import numpy as np

from fiedler import kit
from fiedler.kit import CSR, Array
from fiedler.kit.communities import Rounds, create_thread_tallies, sweep_active_nodes
from fiedler_plugins.detectors.label_propagation.kernels import has_converged, propagate_labels

# After this many sweeps a node keeps a tied label, since on a long path the redraws might never end.
_MAX_TIE_REDRAW_SWEEPS = 100


class LabelPropagator:
    """The state of one run on the symmetric graph ``csr``, in which each node starts with a unique label."""

    proposal = np.dtype(np.uint32)

    def __init__(self, csr: CSR, rng: "np.random.Generator") -> None:
        self._csr = csr
        self._rng = rng
        self._row_lengths = csr.lengths()
        n_nodes = len(self._row_lengths)
        self._labels = np.arange(n_nodes, dtype=np.uint32)
        self._is_active = np.ones(n_nodes, bool)
        self._get_tally = create_thread_tallies(csr, n_nodes)

    def work(self, rounds: Rounds, worker_state: Array) -> None:
        """Relabel the nodes of this thread's tasks in ``rounds``. A sweep calls this on each worker."""
        tally = self._get_tally()
        propagate_labels(
            self._csr, self._labels, self._is_active, tally, self._redraw_ties, self._salt, rounds, worker_state
        )

    def run_until_converged(self) -> Array:
        """Return labels in which each node's label has the maximum weight among its neighbours."""
        sweep_count = 0
        while not has_converged(self._csr, self._labels, self._is_active, self._get_tally()):
            self._redraw_ties = sweep_count < _MAX_TIE_REDRAW_SWEEPS
            self._salt = kit.random.stream(self._rng)[0]
            sweep_active_nodes(self, self._is_active, self._row_lengths, self._rng)
            sweep_count += 1
        return self._labels
