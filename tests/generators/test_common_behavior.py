import numpy as np
import pytest

import fiedler as fd

MULTI_BLOCK_CASES = [
    ("block_model", {"sizes": [20_000, 10_000], "p_in": 5e-4, "p_out": 1e-4}),
    ("lfr", {"n": 20_000, "mu": 0.3}),
    ("barabasi_albert", {"n": 1000, "m": 4}),
    ("configuration", {"degrees": [4] * 1000}),
    ("erdos_renyi", {"n": 50_000, "p": 4e-4}),
    ("erdos_renyi", {"n": 50_000, "m": 400_000, "directed": True}),
    ("small_world", {"n": 120_000, "k": 10, "p": 0.2}),
    ("kronecker", {"initiator": [[0.9, 0.6], [0.6, 0.2]], "power": 16}),
    ("kronecker", {"initiator": [[0.9, 0.6], [0.6, 0.2]], "power": 16, "sampling": "ball_dropping"}),
]


@pytest.mark.parametrize(("model", "params"), MULTI_BLOCK_CASES)
def test_generate_depends_on_seed_and_not_on_threads(model, params):
    def generate_indices(thread_count, seed):
        return fd.Registry(fd.Config(threads=thread_count)).generate(model, seed=seed, **params).csr.indices

    expected = generate_indices(thread_count=1, seed=5)
    assert np.array_equal(generate_indices(thread_count=3, seed=5), expected)
    assert not np.array_equal(generate_indices(thread_count=1, seed=6), expected)


@pytest.mark.parametrize("backend", ["native", "igraph", "networkx"])
def test_generate_records_random_seed(backend):
    first, second = (fd.generate("erdos_renyi", n=50, m=100, backend=backend) for _ in range(2))
    reproduced = fd.generate("erdos_renyi", seed=first.provenance.seed, backend=backend, **first.provenance.params)
    assert (first.adjacency != second.adjacency).nnz > 0
    assert (first.adjacency != reproduced.adjacency).nnz == 0


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("erdos_renyi", {"n": 10**7, "p": 0.5}),
        ("erdos_renyi", {"n": 10**400, "p": 0}),
        ("small_world", {"n": 10**9, "k": 1000, "p": 0}),
        ("kronecker", {"initiator": [[1, 1], [1, 1]], "power": 30}),
    ],
)
def test_generate_rejects_oversized_graph(model, params):
    with pytest.raises(fd.InputError, match=r"needs about .*B, over the memory limit|at most 2147483647"):
        fd.generate(model, **params)
