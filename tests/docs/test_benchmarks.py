"""The benchmarks cover the public API, and docs/benchmarks.md matches the default set."""

import inspect
from importlib import import_module
from types import SimpleNamespace

import pytest

import fiedler as fd
from fiedler.cli import fiedler as cli
from tests.benchmarks import results_page
from tests.benchmarks.harness import Case, Measurement, Peer, Timing, measure_case

PLUGINS = fd.Registry().plugins()


@pytest.fixture(scope="module")
def benchmarks():
    pytest.importorskip("networkit")
    module_names = ("commands", "formats", "generation", "inputs", "storage", "survey")
    return SimpleNamespace(**{name: import_module(f"tests.benchmarks.{name}") for name in module_names})


@pytest.fixture(scope="module")
def page_text():
    return results_page.PAGE_PATH.read_text(encoding="utf-8")


class CallInterceptedError(Exception):
    """Raised instead of running a public function."""


def test_benchmarks_call_every_function_plot_and_algorithm(benchmarks, monkeypatch):
    """The survey's jobs run on karate. The other cases are large, so each is aborted at its first call."""
    modules_by_function = {name: fd for name in fd.__all__ if inspect.isfunction(getattr(fd, name))}
    modules_by_function.pop("control", None)
    modules_by_function |= {f"plot.{name}": fd.plot for name in fd.plot.__all__}
    calls = set()
    should_abort = False

    def make_spy(name, function):
        def record_call(*arguments, **keywords):
            calls.add(name)
            if should_abort:
                if name == "generate":
                    calls.add(("generator", arguments[0]))
                raise CallInterceptedError
            return function(*arguments, **keywords)

        return record_call

    for name, module in modules_by_function.items():
        attribute = name.removeprefix("plot.")
        monkeypatch.setattr(module, attribute, make_spy(name, getattr(module, attribute)))
    resolve_parameters = fd.Registry.parameters

    def record_algorithm(registry, kind, *arguments):
        resolved = resolve_parameters(registry, kind, *arguments)
        calls.add((kind, resolved[0].name))
        return resolved

    monkeypatch.setattr(fd.Registry, "parameters", record_algorithm)
    inputs = benchmarks.inputs.JobInputs(fd.sample("karate"))
    cases = [
        *benchmarks.storage.benchmark_storage(),
        *benchmarks.generation.benchmark_erdos_renyi(),
        *benchmarks.generation.benchmark_small_world(),
        *benchmarks.generation.benchmark_kronecker(),
        *benchmarks.generation.benchmark_other_models(),
    ]
    calls.clear()
    for job in benchmarks.survey.JOBS.values():
        job.run(inputs)
    should_abort = True
    for case in cases:
        with pytest.raises(CallInterceptedError):
            case.run()
    algorithms = {(row["kind"], row["name"]) for row in PLUGINS["algorithms"] if row["distribution"] == "fiedler"}
    assert {*modules_by_function, *algorithms} - calls == set()


def test_benchmarks_cover_every_command(benchmarks):
    assert {*benchmarks.commands.COMMANDS, *benchmarks.commands.COMMANDS_WITHOUT_INPUT} == set(cli.commands)


def test_benchmarks_cover_every_readable_format(benchmarks):
    assert set(benchmarks.formats.READERS) == {row["name"] for row in PLUGINS["formats"] if row["reads"]}


def test_benchmarks_cover_every_writable_format(benchmarks):
    expected = {row["name"] for row in PLUGINS["formats"] if row["writes"] or row["writes_tables"]}
    assert {*benchmarks.formats.WRITERS, *benchmarks.formats.TABLE_WRITERS} == expected


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_measure_case_distinguishes_peer_failure_from_timeout():
    case = Case("any", int, {"broken": Peer(lambda: 1 / 0, timeout_factor=1)}, budget_seconds=0.01)
    with pytest.raises(RuntimeError, match="the peer failed"):
        measure_case(case)


def test_results_page_has_result_in_every_row(page_text):
    assert "Not run" not in page_text


def test_replace_tables_keeps_row_labels_of_page(page_text):
    def get_row_labels(text):
        return [line.split("|")[:3] for line in text.splitlines()]

    assert get_row_labels(results_page.replace_tables(page_text, {})) == get_row_labels(page_text)


def test_replace_tables_compares_with_fastest_peer(page_text):
    peer_timings = {"slow": Timing(90, 0.9, megabytes=1), "quick": Timing(1.5, 0.25, megabytes=1200)}
    measurement = Measurement(Timing(0.012, 0.5, megabytes=7.2), 1, peer_timings, None)
    results = {("detection.leiden", results_page.ENRON): measurement}
    expected_row = "| Leiden | Enron | 12 ms | quick | 120x | 0.500 / 0.250 Q | 7 / 1,200 |"
    assert expected_row in results_page.replace_tables(page_text, results)
