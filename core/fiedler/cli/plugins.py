"""``fiedler plugins`` and ``fiedler config``."""

import json
from typing import Any

import click

from fiedler.cli.outputs import JSON_OPTION, print_json
from fiedler.cli.session import get_registry
from fiedler.runtime.tabular import format_text_table


@click.command(params=[JSON_OPTION])
@click.option("--check", "name", metavar="NAME", help="Run the conformance suite on this algorithm or plugin instead.")
def plugins(as_json: bool, name: str | None) -> None:
    """List every algorithm, backend and format, with what is unavailable and why."""
    if name is not None:
        return _run_conformance_checks(name, as_json)
    inventory = get_registry().plugins()
    if as_json:
        return print_json(inventory)
    header = ["KIND", "NAME", "BACKEND", "SUPPORTS", "FROM", ""]
    click.echo(format_text_table([header, *map(_format_algorithm_row, inventory["algorithms"])]))
    reason_by_backend = {backend["name"]: backend["unavailable"] for backend in inventory["backends"]}
    backends = [f"{key} (unavailable: {reason})" if reason else key for key, reason in reason_by_backend.items()]
    click.echo("\nBackends: " + ", ".join(backends))
    click.echo("Formats: " + ", ".join(map(_describe_format, inventory["formats"])))
    for failure in get_registry().failures:
        click.echo(f"Not loaded: {failure}")
    for name in inventory["disabled"]:
        click.echo(f"Disabled: {name}")


def _format_algorithm_row(entry: dict[str, Any]) -> list[str]:
    """Return the table cells for one implementation's ``entry`` in the plugin inventory."""
    capabilities = list(entry["supports"])
    if entry["fits"]:
        capabilities.append("fit")
    provider = " ".join(filter(None, (entry["distribution"] or entry["plugin"], entry["version"])))
    availability = f"unavailable: {entry['unavailable']}" if entry["unavailable"] else ""
    return [entry["kind"], entry["name"], entry["backend"], " ".join(capabilities), provider, availability]


def _describe_format(entry: dict[str, Any]) -> str:
    """Return the name of the file format in ``entry``, with its restrictions and options."""
    remarks = []
    if not entry["writes"]:
        is_table_writer = entry["writes_tables"] and not entry["reads"]
        remarks.append("tables only" if is_table_writer else "read only")
    remarks += [f"{option}=" for option in entry["options"]]
    if remarks:
        return f"{entry['name']} ({', '.join(remarks)})"
    return str(entry["name"])


def _run_conformance_checks(name: str, as_json: bool) -> None:
    """Run the conformance suite on the algorithm or plugin ``name``, and print each check's outcome.

    The output is JSON if ``as_json``, and otherwise a table. Raise `click.ClickException` if any check fails.
    """
    from fiedler.testing import checks

    problems = {str(check): check.problem() for check in checks(name, registry=get_registry())}
    if as_json:
        print_json(problems)
    else:
        click.echo(
            format_text_table(
                [[check, f"FAILED: {problem}" if problem else "ok"] for check, problem in problems.items()]
            )
        )
    failed_checks = [check for check, problem in problems.items() if problem]
    if failed_checks:
        raise click.ClickException(f"{len(failed_checks)} of {len(problems)} checks failed")


@click.command(params=[JSON_OPTION])
def config(as_json: bool) -> None:
    """Print each setting in effect, and where it came from."""
    get_registry().check()
    settings = get_registry().config.list_settings()
    if as_json:
        print_json({key: {"value": value, "origin": origin} for key, value, origin in settings})
    else:
        rows = ([key, json.dumps(value), origin] for key, value, origin in settings)
        click.echo(format_text_table([["SETTING", "VALUE", "FROM"], *rows]))
