"""Run the benchmarks: ``python -m tests.benchmarks [BENCHMARK [CASE]]``.

``BENCHMARK`` and ``CASE`` are regular expressions that select by name. Without them, the default set is run and the
tables of docs/benchmarks.md are rewritten.
"""

import importlib
import os
import pkgutil
import re
import sys
from pathlib import Path

for variable in ("FIEDLER_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(variable, "2")

# The factor in run time between a tenth of the input and all of it, if the time is linear.
LINEAR_TIME_GROWTH = 10
# The largest factor that still counts as linear, since the larger input fits the CPU caches less well.
MAX_TIME_GROWTH = 15


def main(name_pattern=None, case_pattern=""):
    from tests.benchmarks import results_page

    is_default_set = name_pattern is None
    results = {}
    missed_targets = []
    for name, generate_cases in load_benchmarks().items():
        if is_default_set:
            case_names = results_page.get_case_names(name)
            if case_names:
                results |= run_benchmark(name, _select_cases(generate_cases(), case_names), missed_targets)
        elif re.search(name_pattern, name):
            cases = (case for case in generate_cases() if re.search(case_pattern, case.name))
            run_benchmark(name, cases, missed_targets)
    if missed_targets:
        print("Missed, worst first:")
        for _, description in sorted(missed_targets):
            print(f"  {description}")
    if is_default_set:
        results_page.write_page(results)


def load_benchmarks():
    """Import every module of this package, and return the registered benchmarks, sorted by the group in their names."""
    from tests.benchmarks.harness import BENCHMARKS

    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "__main__":
            importlib.import_module(f"tests.benchmarks.{module.name}")
    return dict(sorted(BENCHMARKS.items(), key=lambda item: item[0].partition(".")[0]))


def _select_cases(cases, case_names):
    """Yield the ``cases`` named in ``case_names``. Stop after the last, since later inputs may be slow to build."""
    remaining_names = set(case_names)
    for case in cases:
        if case.name in remaining_names:
            remaining_names.remove(case.name)
            yield case
        if not remaining_names:
            return
    raise LookupError(f"no such cases: {remaining_names}")


def run_benchmark(name, cases, missed_targets):
    """Measure and print ``cases``, extend ``missed_targets``, and return the measurements by (name, case name)."""
    import pytest

    from tests.benchmarks.harness import BENCHMARKS, measure_case

    results = {}
    print(f"{name}: {BENCHMARKS[name].__doc__ or ''}", flush=True)
    try:
        for case in cases:
            measurement = measure_case(case)
            results[name, case.name] = measurement
            for target_fraction, description in print_measurement(case, measurement):
                missed_targets.append((target_fraction, f"{name}: {case.name}: {description}"))
    except (ImportError, pytest.skip.Exception) as reason:
        print(f"  the remaining cases are skipped: {reason}")
    return results


def print_measurement(case, measurement):
    """Print a row for fiedler and one for each peer, fastest first.

    Return a (fraction of the target reached, description) pair for each missed target.
    """
    missed_targets = []
    remarks = [f"first call {measurement.first_call_seconds:.3g} s"]
    if case.goal:
        remarks.append(f"goal: {case.goal}")
    if measurement.growth:
        time_factor, memory_factor = measurement.growth
        remark = f"{time_factor:.1f} times a tenth's time"
        if memory_factor:
            remark += f" and {memory_factor:.1f} times its memory"
        remarks.append(remark)
        if time_factor > MAX_TIME_GROWTH:
            missed_targets.append((LINEAR_TIME_GROWTH / time_factor, remark))
    _print_row(case.name, "fiedler", measurement.fiedler_timing, ", ".join(remarks))

    fiedler_seconds = measurement.fiedler_timing.seconds
    for peer_name, timing in sorted(measurement.peer_timings.items(), key=lambda item: item[1].seconds):
        speedup = timing.seconds / fiedler_seconds
        target_speedup = case.peers[peer_name].target_speedup
        remark = f"{speedup:.3g}x"
        if timing.timed_out:
            remark = f"over {remark}"
        if target_speedup:
            remark += f" (target {target_speedup:.2g}x)"
        if target_speedup and speedup < target_speedup:
            missed_targets.append((speedup / target_speedup, f"{remark} {peer_name}, in {fiedler_seconds:.2g} s"))
            remark += " MISSED"
        _print_row("", peer_name, timing, remark)
    return missed_targets


def _print_row(case_name, library, timing, remark):
    quality = "" if timing.quality is None else f"{timing.quality:.6g}"
    memory = "" if timing.megabytes is None else f"{timing.megabytes:,.0f} MB"
    print(f"  {case_name:<44} {library:<22} {timing.seconds:>9.4g} s {quality:>11} {memory:>9}  {remark}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
