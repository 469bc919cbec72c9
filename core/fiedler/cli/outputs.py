"""A command's output: its options, their validation before any work, and writing."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import click

from fiedler.api import files
from fiedler.api.samples import SAMPLES
from fiedler.cli.flags import DATA_PREFIX, parse_key_values, select_prefixed, split_commas
from fiedler.cli.session import get_registry, print_status
from fiedler.runtime.errors import InputError
from fiedler.runtime.paths import reject_input_as_output, to_local_path
from fiedler.runtime.tabular import ColumnTable

_INPUT_FILE_OPTIONS = (
    "graph",
    "nodes",
    "params",
    "partition",
    "signal",
    "truth",
    "before",
    "after",
    "old_graph",
    "vectors",
)
"""The options, of any command, that may name an input file."""
_EXTRA_OUTPUT_KINDS: dict[str, files.OutputKind] = {
    "summary": "a table",
    "levels": "a table",
    "changes": "a table",
    "best": "a result",
}
_OUTPUT_FILE_OPTIONS = ("output", *_EXTRA_OUTPUT_KINDS, "save_model", "page", "plot")
"""The options, of any command, that may name an output file."""
JSON_OPTION = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
PLOT_OPTION = click.Option(["--plot"], metavar="FILE", help="Also plot the result, as PNG, SVG or PDF.")


def make_output_options(*, carry: bool = False, default_output: str = "CSV") -> list[click.Parameter]:
    """Return the output options, with --carry if ``carry``. The help for -o mentions ``default_output``."""
    output_help = f"The output file; by default, {default_output} on standard output."
    options: list[click.Parameter] = [
        click.Option(["-o", "--output"], metavar="FILE", help=output_help),
        click.Option(["--to"], metavar="NAME", help="The output's format, if its name doesn't imply one."),
        click.Option(["--write-option"], multiple=True, metavar="KEY=VALUE", help="An option of a plugin's format."),
        JSON_OPTION,
    ]
    if carry:
        options.append(
            click.Option(["--carry"], metavar="NAMES", help="The attributes to write beside the result, or 'all'.")
        )
    return options


def validate_outputs(options: dict[str, Any], output_kind: files.OutputKind | None = None) -> None:
    """Raise if an output that ``options`` name can't be written, or would overwrite an input or another output.

    The format of -o is checked only if ``output_kind`` is given. Each output's directory must exist, and --plot must
    end in .png, .svg or .pdf.
    """
    has_output_flags = options.get("output") is not None or options.get("write_option")
    if output_kind and has_output_flags:
        write_options = parse_key_values(options["write_option"])
        files.check_writable(options["output"] or "-", options["to"], output_kind, write_options)
    for name, extra_kind in _EXTRA_OUTPUT_KINDS.items():
        if options.get(name):
            files.check_writable(options[name], None, extra_kind, {})
    plot_file = options.get("plot")
    if plot_file and Path(plot_file).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"can't draw {plot_file}; its name should end in .png, .svg or .pdf")
    used_files = [
        *map(options.get, _INPUT_FILE_OPTIONS),
        *options.get("pair", ()),
        *chain.from_iterable(options.get("labeled_graphs", ())),
        *select_prefixed(options, DATA_PREFIX).values(),
    ]
    for output in map(options.get, _OUTPUT_FILE_OPTIONS):
        if isinstance(output, str):
            _validate_output_path(output, used_files)
            used_files.append(output)


def _validate_output_path(output: str, used_files: Iterable[Any]) -> None:
    """Raise if the directory of ``output`` is missing, or if ``output`` is or lies inside one of ``used_files``."""
    target = to_local_path(output)
    if not target.parent.is_dir():
        raise InputError(f"can't write {output}: there is no directory {target.parent}")
    for name in filter(None, used_files):
        source = to_local_path("/dev/stdin" if name == "-" else name)
        both_exist = target.is_file() and source.exists()
        is_same_file = both_exist and target.samefile(source)
        is_path = name != "-" and name not in SAMPLES
        is_same_path = is_path and target == source
        if is_same_file or is_same_path:
            raise InputError(f"{output} is an input or output of this command already; choose another name")
        is_input_directory = source.is_dir() and name not in SAMPLES
        if is_input_directory and output != "-":
            reject_input_as_output(output, [source])


def parse_carry(options: dict[str, Any]) -> bool | Sequence[str]:
    """Return the attribute names in --carry, True for ``all``, or an empty list without that flag."""
    names = options.get("carry")
    if names == "all":
        return True
    return split_commas(names)


def is_text_output(options: dict[str, Any]) -> bool:
    """Return whether the output is human-readable text, because ``options`` set none of -o, --to and --json."""
    return not any(options[name] for name in ("output", "to", "as_json"))


def write_output(
    result: Any, options: dict[str, Any], make_document: Callable[[], Any] | None = None, *, text: Any = None
) -> None:
    """Write ``result``, which may be a dict of columns, to the file -o or to standard output.

    Without -o, --to and --json, print ``text``, or if that is None the result as CSV. With --json, print
    ``make_document()``, or else the result's rows, and write ``result`` only if -o is given. ``-o -`` suppresses that
    JSON document.
    """
    if isinstance(result, dict):
        result = ColumnTable(result)
    output = options["output"]
    if text is not None and is_text_output(options):
        click.echo(text)
    elif output is not None or not options["as_json"]:
        write_options = parse_key_values(options["write_option"])
        write_file(result, output, format=options["to"], carry=parse_carry(options), **write_options)
    if options["as_json"] and output != "-":
        print_json(make_document() if make_document else {"rows": files.list_result_rows(result, parse_carry(options))})


def write_file(result: Any, file: str | None, /, **write_options: Any) -> None:
    """Write ``result`` to ``file``, or to standard output if that is None, and print the writer's notes."""
    if isinstance(result, dict):
        result = ColumnTable(result)
    notes = get_registry().save(result, file or "-", **write_options)
    print_status(f"wrote {file}" if file else None, notes)


def write_plot(result: Any, options: dict[str, Any]) -> None:
    """Plot ``result`` to the file in --plot, if there is one."""
    file = options.get("plot")
    if file:
        from fiedler.plot.figures import save_figure

        save_figure(result, file, get_registry().seed(options.get("seed")))
        print_status(f"wrote {file}")


def print_json(document: Any) -> None:
    files.write_json(document, "-")
