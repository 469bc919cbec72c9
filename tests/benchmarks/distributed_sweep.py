"""Many runs on Dask workers over loopback."""

from functools import partial

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.distributed.support import start_local_cluster
from tests.support import make_planted_partition


@register_benchmark("cluster.ensemble")
def benchmark_ensemble():
    """Time 100 seeds of Leiden on 200,000 edges."""
    run_sweep = partial(fd.sweep, make_planted_partition(30, 1000)[0], seeds=100)
    with start_local_cluster(2) as two_worker_client, start_local_cluster(1) as one_worker_client:
        for client in (one_worker_client, two_worker_client):
            run_sweep(seeds=8, executor=client)  # Warm-up.
        peers = {"one worker": Peer(partial(run_sweep, executor=one_worker_client), 1.7)}
        yield Case("two workers", partial(run_sweep, executor=two_worker_client), peers)
