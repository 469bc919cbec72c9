"""State that all commands share: the registry of this invocation, and status output."""

from collections.abc import Iterable
from typing import Any

import click

import fiedler as fd

SEED_OPTION = click.Option(["--seed"], type=int, help="The random seed.")
SCHEDULER_OPTION = click.Option(["--scheduler"], metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")


def get_registry() -> fd.Registry:
    """Return this invocation's registry, configured from environment variables and the nearest configuration file.

    The first call creates it, and makes it the active registry until the root click context closes.
    """
    root = click.get_current_context().find_root()
    if root.obj is None:
        root.obj = fd.Registry(fd.Config.load()).trusting()
        root.with_resource(root.obj.activate())
    registry: fd.Registry = root.obj
    return registry


class RegistryCommand(click.Command):
    """A command whose ``fd.*`` calls all use the plugins, settings and limits of `get_registry`."""

    def invoke(self, ctx: click.Context) -> Any:
        get_registry()
        return super().invoke(ctx)


def print_status(line: str | None, notes: Iterable[str] = ()) -> None:
    """Print ``line`` and ``notes`` to standard error, so that the results on standard output can be piped."""
    for text in filter(None, [line, *(f"  note: {note}" for note in notes)]):
        click.echo(text, err=True)
