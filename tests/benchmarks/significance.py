"""The error rates of the significance and goodness-of-fit tests, over 100 seeded graphs of each type."""

from functools import partial

from tests.benchmarks.harness import Case, register_benchmark
from tests.point_tables import CLUSTERED_TABLES, NOISE_TABLES, measure_significant_fraction
from tests.verdicts import (
    GRAPH_SAMPLERS,
    MODEL_PARAMETER_SAMPLERS,
    measure_model_acceptance_rate,
    measure_significance_rate,
)

_GRAPH_COUNT = 100


@register_benchmark("verdicts.significance")
def benchmark_significance():
    """Test graphs with and without planted groups. Quality is the fraction reported as significant."""
    for graph_type in GRAPH_SAMPLERS:
        for label, has_groups, goal in (("noise", False, "at most 0.1"), ("planted groups", True, "at least 0.9")):
            run = partial(measure_significance_rate, graph_type, has_groups, _GRAPH_COUNT)
            yield Case(f"{graph_type}: {label}", run, compute_quality=float, goal=goal, single_run=True)


@register_benchmark("verdicts.neighbor_significance")
def benchmark_neighbor_significance():
    """Test the neighbor graphs of tables. Quality is the fraction reported as significant."""
    seeds = range(5000, 5100)  # The null model was tuned on lower seeds.
    for tables, goal in ((NOISE_TABLES, "at most 0.1"), (CLUSTERED_TABLES, "at least 0.9")):
        for table_type, draw_table in tables.items():
            run = partial(measure_significant_fraction, draw_table, seeds)
            yield Case(table_type, run, compute_quality=float, goal=goal, single_run=True)


@register_benchmark("verdicts.models")
def benchmark_goodness_of_fit():
    """Test each model on graphs sampled from it. Quality is the fraction for which the model is accepted."""
    for model in MODEL_PARAMETER_SAMPLERS:
        run = partial(measure_model_acceptance_rate, model, _GRAPH_COUNT)
        yield Case(model, run, compute_quality=float, goal="at least 0.9", single_run=True)
