"""Every job on graphs of each size and type, on topologies that nothing was tuned for, and from each input type."""

from functools import cache, partial
from itertools import product

import fiedler as fd
from tests.benchmarks.analysis_jobs import ANALYSIS_JOBS, GRAPH_JOBS
from tests.benchmarks.conversions import build_input_types
from tests.benchmarks.detection_jobs import DETECTION_JOBS, EMBEDDING_JOBS
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import (
    JobInputs,
    generate_large_graphs,
    generate_lfr,
    generate_small_graphs,
    generate_topologies,
    to_weighted_digraph,
)
from tests.benchmarks.measure_jobs import CENTRALITY_JOBS, MEASURE_JOBS, SCORE_JOBS
from tests.benchmarks.output_jobs import OUTPUT_JOBS
from tests.benchmarks.plot_jobs import PLOT_JOBS

JOBS = {
    **{f"detect, {name}": job for name, job in DETECTION_JOBS.items()},
    **{f"embed, {name}": job for name, job in EMBEDDING_JOBS.items()},
    **MEASURE_JOBS,
    **ANALYSIS_JOBS,
    **GRAPH_JOBS,
    **{f"centrality, {name}": job for name, job in CENTRALITY_JOBS.items()},
    **{f"score, {name}": job for name, job in SCORE_JOBS.items()},
    **OUTPUT_JOBS,
    **PLOT_JOBS,
}


@cache
def _warm_up_job(job_name):
    """Run the job on karate, so that a call timed only once, or in a child process, imports and compiles nothing."""
    job = JOBS[job_name]
    for _, graph in generate_small_graphs()[:2]:
        inputs = JobInputs(graph)
        for run in (job.run, *job.select_peers(graph).values()):
            run(inputs)
        fd.as_graph(inputs.csv_path)
        fd.as_graph(inputs.pandas)
        fd.as_graph(inputs.scipy)


def _prepare_job(job_name, libraries, *all_inputs):
    _warm_up_job(job_name)
    for inputs in all_inputs:
        if inputs is not None:
            inputs.build_attributes([*libraries, *JOBS[job_name].required_inputs])


def _generate_cases(label, graph, tenth_graph=None):
    """Yield a case for each job that applies to ``graph``. ``tenth_graph`` is a similar graph of a tenth the size."""
    inputs = JobInputs(graph)
    tenth_inputs = JobInputs(tenth_graph) if tenth_graph else None
    for job_name, job in JOBS.items():
        if not job.is_applicable(inputs):
            continue
        compute_quality = partial(job.compute_quality, inputs) if job.compute_quality else None
        peers = {
            peer_name: Peer(partial(run, inputs), 1, compute_quality, timeout_factor=3)
            for peer_name, run in job.select_peers(graph).items()
        }
        yield Case(
            f"{job_name}, {label}",
            partial(job.run, inputs),
            peers,
            compute_quality,
            single_run=not peers,
            budget_seconds=0.3,
            run_on_tenth=partial(job.run, tenth_inputs) if tenth_inputs else None,
            prepare=partial(_prepare_job, job_name, peers, inputs, tenth_inputs),
        )


def _run_with_conversion(run, proxy_class, inputs, attribute):
    return run(proxy_class(inputs, getattr(inputs, attribute)))


def _generate_conversion_cases(labeled_graphs):
    """Yield a case for each of ``labeled_graphs``, each input type, and each applicable job that takes a graph."""
    for label, graph in labeled_graphs:
        for (input_type, conversion), (job_name, job) in product(build_input_types(graph).items(), JOBS.items()):
            _, inputs, attribute = conversion
            if not job.takes_graph or not job.is_applicable(inputs):
                continue
            peers = {
                peer_name: Peer(partial(_run_with_conversion, run, *conversion), 1, timeout_factor=1.5)
                for peer_name, run in job.select_peers(graph).items()
            }
            yield Case(
                f"{job_name}, from {input_type}, {label}",
                partial(_run_with_conversion, job.run, *conversion),
                peers,
                single_run=True,
                budget_seconds=0.02,
                prepare=partial(_prepare_job, job_name, [attribute], inputs),
            )


@register_benchmark("survey.tiny")
def benchmark_tiny_graph():
    """Time every job on karate. Quality is the modularity, the codelength, or the value that the job computes."""
    return _generate_cases("karate", fd.sample("karate"))


@register_benchmark("survey.middling")
def benchmark_medium_graphs():
    yield from _generate_cases("10,000 edges", generate_lfr(1000))
    yield from _generate_cases("100,000 edges", generate_lfr(10_000))


@register_benchmark("survey.large")
def benchmark_large_graph():
    return _generate_cases("1,000,000 edges", generate_lfr(100_000), generate_lfr(10_000))


@register_benchmark("survey.weighted_and_directed")
def benchmark_weighted_digraph():
    return _generate_cases("100,000 arcs", to_weighted_digraph(generate_lfr(10_000)))


@register_benchmark("survey.small_shapes")
def benchmark_small_topologies():
    for label, graph in generate_topologies(3000):
        yield from _generate_cases(label, graph)


@register_benchmark("survey.large_shapes")
def benchmark_large_topologies():
    for (label, graph), (_, tenth_graph) in zip(generate_topologies(100_000), generate_topologies(10_000), strict=True):
        yield from _generate_cases(label, graph, tenth_graph)


@register_benchmark("survey.small_by_each_way")
def benchmark_small_conversions():
    """Time every job on small graphs, including each library's conversion from the input type."""
    return _generate_conversion_cases(generate_small_graphs())


@register_benchmark("survey.large_by_each_way")
def benchmark_large_conversions():
    """Time every job on large graphs, including each library's conversion from the input type."""
    return _generate_conversion_cases(generate_large_graphs())
