"""Progress callbacks and the terminal progress bar."""

import io
import threading
import time

import pytest

import fiedler as fd
from fiedler import kit
from tests.support import run_python


def test_control_reports_progress_until_cancelled():
    reports = []
    cancel_event = threading.Event()

    def record_and_cancel(report):
        if report.task == "removing edges":
            reports.append(report)
        if len(reports) == 5:
            cancel_event.set()

    with (
        fd.control(progress=record_and_cancel, cancel=cancel_event),
        pytest.raises(fd.CancelledError, match="cancelled"),
    ):
        fd.detect(fd.sample("karate"), "girvan_newman")
    assert [(report.done, report.total) for report in reports] == [(done, 78) for done in range(5)]


def replace_stderr(monkeypatch, *, is_terminal=True):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    return stderr


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_draws_only_on_terminal(is_terminal, monkeypatch):
    stderr = replace_stderr(monkeypatch, is_terminal=is_terminal)
    with kit.threads.progress("counting", 4, delay=0) as advance:
        advance(1)
    assert ("counting [" in stderr.getvalue()) == is_terminal


def test_progress_draws_nothing_before_delay(monkeypatch):
    stderr = replace_stderr(monkeypatch)
    with kit.threads.progress("counting", 4, delay=60) as advance:
        advance(1)
    assert stderr.getvalue() == ""


@pytest.mark.parametrize("setting", [False, lambda report: None], ids=["disabled", "callback"])
def test_progress_draws_nothing_if_control_overrides_it(setting, monkeypatch):
    stderr = replace_stderr(monkeypatch)
    with fd.control(progress=setting), kit.threads.progress("counting", 4, delay=0) as advance:
        advance(1)
    assert stderr.getvalue() == ""


@pytest.mark.parametrize(
    ("total", "amount", "expected_line"),
    [
        (4, 1, "counting [#####               ] 25%"),
        (4, 9, "counting [####################] 100%"),
        (None, 1200, "counting ... 1,200"),
        (None, 0, "counting ..."),
    ],
)
def test_progress_redraws_line_and_erases_it(total, amount, expected_line, monkeypatch):
    stderr = replace_stderr(monkeypatch)
    with kit.threads.progress("counting", total, delay=0) as advance:
        time.sleep(0.15)  # Longer than the redraw interval.
        advance(amount)
    assert stderr.getvalue().split("\r")[-3:] == [expected_line, " " * len(expected_line), ""]


def test_progress_imports_tqdm_lazily_and_leaves_no_thread_or_process_lock():
    code = """
        import io, multiprocessing, sys, threading
        from fiedler import kit
        sys.stderr = io.StringIO()
        sys.stderr.isatty = lambda: True
        for delay in (60, 0):
            with kit.threads.progress("counting", 4, delay=delay) as advance:
                advance(1)
            print("tqdm" in sys.modules)
        from tqdm.std import TqdmDefaultWriteLock
        print(threading.active_count(), hasattr(TqdmDefaultWriteLock, "mp_lock"))
        print(multiprocessing.get_start_method(allow_none=True))
    """
    assert run_python(code).splitlines() == ["False", "True", "1 False", "None"]
