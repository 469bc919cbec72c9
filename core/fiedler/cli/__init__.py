"""The ``fiedler`` command-line interface."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

import click

from fiedler import __version__
from fiedler.cli.benchmark import benchmark
from fiedler.cli.community_tables import flows, profile, roles
from fiedler.cli.convert import convert
from fiedler.cli.detect import detect
from fiedler.cli.embed import embed, link_prediction, nearest
from fiedler.cli.generate import generate
from fiedler.cli.new_plugin import new_plugin
from fiedler.cli.partitions import anomalies, compare, track
from fiedler.cli.plugins import config, plugins
from fiedler.cli.report import report
from fiedler.cli.scores import centrality, score
from fiedler.cli.statistics import describe, fit
from fiedler.cli.sweep import sweep
from fiedler.cli.update import update
from fiedler.runtime.errors import FiedlerError, format_os_error

_GC_THRESHOLD = 50_000
"""Allocations between collections. By default, scanning numba's objects for cycles takes a fifth of the run time."""
_SIGNAL_EXIT_BASE = 128
"""Shells report termination by a signal as this number plus the signal's."""

_SHORT_HELP = {
    detect: "Find communities.",
    report: "Write an HTML report on a graph's communities.",
    generate: "Generate a random graph.",
    embed: "Compute node embeddings.",
    nearest: "List the nodes with the most similar vectors.",
    link_prediction: "Evaluate an embedder on link prediction.",
    centrality: "Rank nodes by PageRank or another centrality.",
    score: "Score communities, by modularity or otherwise.",
    profile: "List the attributes that distinguish each community.",
    roles: "Compute each node's role in its community.",
    flows: "Sum the edge weight between communities.",
    describe: "Print a graph's statistics.",
    fit: "Fit a random-graph model, or compare them all.",
    sweep: "Compare detectors over a grid of parameters.",
    benchmark: "Compare detectors on graphs with known communities.",
    anomalies: "Rank nodes by how they differ from their neighbours.",
    compare: "Measure the agreement of two sets of communities.",
    track: "Keep community ids stable across two results.",
    update: "Update communities for a changed graph.",
    convert: "Write a graph in another format.",
    plugins: "List the algorithms, backends and formats.",
    config: "Print the settings in effect.",
    new_plugin: "Create a plugin package.",
}
for _command, _short_help in _SHORT_HELP.items():
    _command.short_help = _short_help


@click.group(
    commands=list(_SHORT_HELP),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="fiedler %(version)s")
def fiedler() -> None:
    """Detect communities, generate random graphs and embed nodes.

    Try: fiedler detect karate
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the CLI on ``arguments``, report a user error on standard error, and always exit with the status code.

    If ``arguments`` is None, use ``sys.argv``, and also configure the garbage collector and handle SIGTERM.
    """
    owns_process = arguments is None
    if owns_process:
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGTERM, _handle_sigterm)
    try:
        status = fiedler.main(arguments, "fiedler", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        status = _report_error(" ".join(error.format_message().split()), error.exit_code)
    except FiedlerError as error:
        if os.environ.get("FIEDLER_TRACEBACK"):
            raise
        status = _report_error(str(error), 1)
    except OSError as error:
        if os.environ.get("FIEDLER_TRACEBACK"):
            raise
        status = _report_error(f"{error.filename or 'standard output'}: {format_os_error(error)}", 1)
        if owns_process:  # Otherwise Python would try to flush the buffered output again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except _TerminatedError:
        status = _report_error("terminated", _SIGNAL_EXIT_BASE + signal.SIGTERM)
    except MemoryError:
        status = _report_error("out of memory", 1)
    except click.Abort:
        status = _report_error("interrupted", _SIGNAL_EXIT_BASE + signal.SIGINT)
    sys.exit(status or 0)


class _TerminatedError(BaseException):
    """Raised on SIGTERM to unwind the command as Ctrl-C does, which stops its threads and removes partial files."""


def _handle_sigterm(*_: object) -> None:
    raise _TerminatedError


def _report_error(message: str, status: int) -> int:
    """Print ``message`` to standard error, and return the exit ``status``."""
    click.echo(f"error: {message}", err=True)
    return status
