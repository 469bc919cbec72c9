"""A command whose flags depend on the selected algorithm."""

import inspect
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import click

from fiedler.cli.flags import DATA_PREFIX, PARAM_PREFIX, make_model_options, to_flag
from fiedler.cli.session import RegistryCommand, get_registry
from fiedler.contract.algorithms import Algorithm
from fiedler.contract.kinds import KINDS

_METAVAR_AND_HELP_BY_INPUT_KIND = {
    "graph": ("FILE", "A graph file."),
    "nodes": (
        "IDS|FILE|COLUMN",
        "A set of nodes, as described above: comma-separated ids, or a file or attribute of weights.",
    ),
    **{
        kind: ("FILE|COLUMN", f"A file with the {kind} by node id, or a node attribute.")
        for kind in ("features", "signal", "labels", "partition")
    },
}


def make_data_options(input_kinds: Mapping[str, str], reserved_flags: Collection[str]) -> list[click.Option]:
    """Return an option for each data input in ``input_kinds`` whose flag is not in ``reserved_flags``."""
    options = []
    for name, kind in input_kinds.items():
        flag = to_flag(name)
        if flag not in reserved_flags and kind in _METAVAR_AND_HELP_BY_INPUT_KIND:
            metavar, help_text = _METAVAR_AND_HELP_BY_INPUT_KIND[kind]
            options.append(click.Option([flag, DATA_PREFIX + name], metavar=metavar, help=help_text))
    return options


class AlgorithmCommand(RegistryCommand):
    """A command that parses twice: first for the algorithm's name, and then with that algorithm's flags added.

    ``infer_method`` receives the options of the first pass, and may name the algorithm if the user didn't.
    """

    def __init__(
        self,
        name: str,
        callback: Callable[..., None],
        kind: str,
        params: Sequence[click.Parameter],
        infer_method: Callable[[dict[str, Any]], str | None] = lambda _: None,
    ) -> None:
        super().__init__(name, callback=callback, params=list(params), help=inspect.getdoc(callback))
        self._kind = kind
        self._infer_method = infer_method

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get("algorithm_options", ())]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Add the selected algorithm's flags, parse ``args`` into ``ctx``, and return the remaining arguments.

        The algorithm's name is stored in ``ctx.params["method"]``, and its class and options in ``ctx.meta``.
        """
        ctx.meta["arguments"] = list(args)
        with ctx.scope(cleanup=False):
            method = self._parse_method(ctx, args)
            if method:
                algorithm = get_registry().catalog.get_algorithm(self._kind, method)
                ctx.meta["algorithm"] = algorithm
                ctx.meta["algorithm_options"] = self._make_algorithm_options(algorithm)
        try:
            remaining_args = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(self._format_unknown_flag(ctx, error.option_name)) from None
        positional_name = ctx.params.get("name")
        if positional_name and get_registry().catalog.get_algorithm(self._kind, positional_name).name != method:
            raise click.UsageError(f"name one {self._kind}, before its flags")
        ctx.params["method"] = method
        return remaining_args

    def _parse_method(self, ctx: click.Context, args: list[str]) -> str | None:
        """Return the name of the algorithm that ``args`` select, ignoring flags that are not known yet."""
        lenient_context = click.Context(self, ctx.parent, resilient_parsing=True, ignore_unknown_options=True)
        parsed, _, _ = self.make_parser(lenient_context).parse_args(list(args))
        options = {key: value for key, value in parsed.items() if isinstance(value, str) and not value.startswith("-")}
        positional_name = options.get("name")
        # An unknown flag may have shifted the positional arguments, so only a registered name counts.
        if positional_name not in get_registry().algorithms(self._kind):
            positional_name = None
        explicit_name = options.get("method") or positional_name
        return explicit_name or self._infer_method(options) or KINDS[self._kind].default

    def _make_algorithm_options(self, algorithm: type[Algorithm]) -> list[click.Option]:
        """Return options for the parameters and data inputs of ``algorithm``, with the command's flags reserved."""
        reserved_flags = {"--help", *(flag for param in self.params for flag in (*param.opts, *param.secondary_opts))}
        return [
            *make_model_options(algorithm, PARAM_PREFIX, reserved_flags),
            *make_data_options(algorithm.inputs, reserved_flags),
        ]

    def _format_unknown_flag(self, ctx: click.Context, flag: str) -> str:
        """Return the error message for ``flag``, with the algorithms that accept it or the closest known flag."""
        algorithms = get_registry().algorithms(self._kind)
        if "algorithm" not in ctx.meta:
            return f"name the {self._kind} before {flag}: {', '.join(algorithms)}"
        field_name = flag.lstrip("-").replace("-", "_")
        accepting_names = [name for name, algorithm in algorithms.items() if field_name in algorithm.model_fields]
        if accepting_names:
            problem = f"{flag} is not a flag of {ctx.meta['algorithm'].name}"
            advice = "" if self._kind == "generator" else "; choose one with --method"
            return f"{problem}, but of {' and '.join(accepting_names)}{advice}"
        known_flags = [known_flag for param in self.get_params(ctx) for known_flag in param.opts]
        close_matches = get_close_matches(flag, known_flags, n=1)
        hint = f"did you mean {close_matches[0]}?" if close_matches else "--help lists them"
        return f"unknown flag {flag}; {hint}"

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the help sections: the selected algorithm, the command's options, and the available algorithms."""

        def write_section(title: str, params: Sequence[click.Parameter]) -> None:
            records = list(filter(None, (param.get_help_record(ctx) for param in params)))
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

        algorithm = ctx.meta.get("algorithm")
        if algorithm:
            with formatter.section(f"About {algorithm.name}"):
                paragraphs = (inspect.getdoc(algorithm) or "").replace("``", "").split("\n\n")
                formatter.write_text("\n\n".join(text for text in paragraphs if not text.startswith(">>>")))
            write_section(f"Parameters of {algorithm.name}", ctx.meta["algorithm_options"])
        write_section("Options", [param for param in super().get_params(ctx) if isinstance(param, click.Option)])
        title = f"{KINDS[self._kind].plural.capitalize()} (name one with --help to see its flags)"
        with ctx.scope(cleanup=False), formatter.section(title):
            algorithms = get_registry().algorithms(self._kind)
            formatter.write_dl(
                [(name, algorithm_class.get_summary_line()) for name, algorithm_class in algorithms.items()]
            )


class DetectorInputsCommand(RegistryCommand):
    """A command with a flag for each data input of any detector."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        """Return the declared parameters and an option for each detector data input, which ``ctx.meta`` caches."""
        params = super().get_params(ctx)
        if "data_options" not in ctx.meta:
            with ctx.scope(cleanup=False):
                detectors = get_registry().algorithms("detector").values()
                input_kinds = ChainMap(*(dict(detector.inputs) for detector in detectors))
            reserved_flags = {flag for param in params for flag in param.opts}
            ctx.meta["data_options"] = make_data_options(input_kinds, reserved_flags)
        return [*params, *ctx.meta["data_options"]]
