"""Memetic search: a population of Leiden runs, recombined by intersecting two parents, for about a minute at most.

The population holds partitions of distinct quality, sorted from best to worst.
"""

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler.kit.communities import Level, agreement, compute_quality, cycle, regrouped

# The number of runs times `Level.size`.
_WORK_BUDGET = 1.2e8
_MAX_RUNS = 480
_TARGET_GENERATION_COUNT = 8
_MIN_POPULATION_SIZE = 4
_MAX_POPULATION_SIZE = 40
_CYCLES_PER_RUN = 2
_CYCLES_PER_RECOMBINATION = 3
_MUTATION_RATE = 0.5

ScoredPartition = tuple[float, Array]


def run_memetic_search(level: Level, initial: Array | None, seed: int) -> Array | None:
    """Return the best partition, or ``initial`` if the budget allows no run.

    The number of runs depends only on ``level.size``, so the result is the same on any machine.
    """
    n_runs = int(min(_WORK_BUDGET / level.size, _MAX_RUNS))
    if not n_runs:
        return initial
    population_size = min(max(n_runs // _TARGET_GENERATION_COUNT, _MIN_POPULATION_SIZE), _MAX_POPULATION_SIZE, n_runs)
    n_generations = n_runs // population_size
    population: list[ScoredPartition] = []
    with kit.threads.progress("breeding partitions", n_generations * population_size) as advance:

        def create_individual(run_index: int) -> ScoredPartition:
            """Return the quality and the labels after two Leiden cycles, with the random stream ``run_index``.

            They start from a recombination of two random parents if the population has two. Otherwise run 0 starts from
            ``initial``, if given, and any other run from singletons.
            """
            rng = kit.block_rng(seed, run_index)
            if len(population) > 1:
                first_index, second_index = rng.choice(len(population), 2, replace=False)
                community = _recombine_parents(level, population[first_index][1], population[second_index][1], rng)
            elif initial is not None and run_index == 0:
                community = initial.astype(np.uint32)
            else:
                community = np.arange(level.n_nodes, dtype=np.uint32)
            for _ in range(_CYCLES_PER_RUN):
                community = cycle(level, community, rng)[0]
            advance(1)
            return compute_quality(level, community), community

        for generation in range(n_generations):
            run_indices = range(generation * population_size, (generation + 1) * population_size)
            offspring = kit.parallel_map(create_individual, run_indices)
            by_quality = {f"{quality:.11g}": (quality, labels) for quality, labels in population + offspring}
            population = sorted(by_quality.values(), key=lambda individual: -individual[0])[:population_size]
    return population[0][1]


def _recombine_parents(level: Level, first_parent: Array, second_parent: Array, rng: "np.random.Generator") -> Array:
    """Return the labels from clustering the intersection of ``first_parent`` and ``second_parent`` again.

    With probability 0.5, the community of a random node in ``first_parent`` is first split into singletons.
    """
    cores = agreement(first_parent, second_parent)
    if rng.random() < _MUTATION_RATE:
        mutated_nodes = np.flatnonzero(first_parent == first_parent[rng.integers(level.n_nodes)])
        cores[mutated_nodes] = level.n_nodes + np.arange(len(mutated_nodes))
    return regrouped(level, cores, rng, _CYCLES_PER_RECOMBINATION)
