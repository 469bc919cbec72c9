"""Generate flags from a pydantic model's fields, so that third-party algorithms get them too."""

import json
from collections.abc import Collection, Iterable, Iterator
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from fiedler.runtime.errors import InputError

PARAM_PREFIX = "param_"
"""The prefix of an algorithm's parameters among a command's options."""
DATA_PREFIX = "data_"
"""The prefix of an algorithm's data inputs among a command's options."""
_METAVARS: dict[Any, str] = {int: "INTEGER", float: "NUMBER", str: "TEXT"}
_COLLECTION_TYPES = (list, tuple, set, frozenset)


def to_flag(name: str) -> str:
    """Return the command-line flag for ``name``: ``max_size`` becomes ``--max-size``."""
    return "--" + name.replace("_", "-")


def make_model_options(model: type[BaseModel], prefix: str, reserved_flags: Collection[str] = ()) -> list[click.Option]:
    """Return an option for each field of ``model``, stored under ``prefix + name`` and None by default.

    A flag that is in ``reserved_flags`` becomes ``--param-NAME``. A boolean field gets a ``--NAME/--no-NAME`` pair.
    """
    options = []
    for name, field in model.model_fields.items():
        flag = to_flag(name)
        if flag in reserved_flags:
            flag = to_flag(f"param_{name}")
        alternatives = list(_flatten_annotation(field.annotation))
        settings: dict[str, Any] = {"default": None, "help": _format_help(field)}
        if alternatives == [bool]:
            options.append(click.Option([f"{flag}/--no-{flag.removeprefix('--')}", prefix + name], **settings))
        else:
            metavar = "|".join(dict.fromkeys(map(_format_metavar, alternatives)))
            options.append(click.Option([flag, prefix + name], type=_FieldType(field), metavar=metavar, **settings))
    return options


def select_prefixed(options: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Return the ``options`` that the user set and whose keys start with ``prefix``, with that prefix removed."""
    return {
        key.removeprefix(prefix): value
        for key, value in options.items()
        if key.startswith(prefix) and value is not None
    }


def _flatten_annotation(annotation: Any) -> Iterator[Any]:
    """Yield the types and literal values that ``annotation`` allows, except None."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        yield from _flatten_annotation(arguments[0])
    elif origin in (Union, UnionType):
        for member in arguments:
            yield from _flatten_annotation(member)
    elif origin is Literal:
        yield from arguments
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (choice.value for choice in annotation)
    elif annotation is not NoneType:
        yield annotation


def _format_metavar(alternative: Any) -> str:
    """Return the metavar for ``alternative``: a literal value as text, or PATH, INTEGER, NUMBER, TEXT or JSON."""
    if isinstance(alternative, str | int | float):
        return str(alternative)
    if isinstance(alternative, type) and issubclass(alternative, PurePath):
        return "PATH"
    return _METAVARS.get(alternative, "JSON")


def _format_help(field: FieldInfo) -> str:
    """Return the description of ``field``, followed by ``[required]`` or by a constant default other than None."""
    default = field.default.value if isinstance(field.default, Enum) else field.default
    if field.is_required():
        suffix = "[required]"
    elif default is None or field.default_factory:
        suffix = ""
    else:
        suffix = f"[default: {default}]"
    return f"{field.description or ''} {suffix}".strip()


class _FieldType(click.ParamType[Any]):
    """A value for a model's field: a string if the field accepts it, and otherwise JSON. The model validates it."""

    name = "value"

    def __init__(self, field: FieldInfo) -> None:
        self._alternatives = list(_flatten_annotation(field.annotation))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Return ``value`` unchanged if the field accepts it as a string, and otherwise decoded as JSON.

        For a collection field, ``1,2`` and ``a,b`` become lists. Anything else that can't be decoded is returned
        unchanged.
        """
        if not isinstance(value, str):
            return value
        if str in self._alternatives or value in self._alternatives:
            return value
        accepts_list = any((get_origin(member) or member) in _COLLECTION_TYPES for member in self._alternatives)
        candidates = [value]
        if accepts_list and not value.lstrip().startswith("["):
            candidates.insert(0, f"[{value}]")
        for text in candidates:
            try:
                return json.loads(text)
            except ValueError:
                continue
        if accepts_list and "[" not in value:
            return value.split(",")
        return value


def parse_key_values(pairs: Iterable[str]) -> dict[str, Any]:
    """Parse the ``KEY=VALUE`` strings in ``pairs`` into a dict, or raise `InputError` if one has no ``=``.

    Hyphens in a key become underscores, and a value that is valid JSON is decoded. The last of a repeated key applies.
    """
    values = {}
    for pair in pairs:
        key, separator, text = pair.partition("=")
        if not separator:
            raise InputError(f"expected KEY=VALUE, not {pair!r}")
        values[key.replace("-", "_")] = parse_json_or_text(text)
    return values


def parse_json_or_text(text: str) -> Any:
    """Return ``text`` decoded as JSON, or unchanged if it is not valid JSON."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def split_commas(text: str | None) -> list[str]:
    """Return the stripped, non-empty items of the comma-separated ``text``."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def parse_grid(axes: tuple[str, ...]) -> dict[str, list[Any]]:
    """Parse the ``KEY=A,B,C`` strings in ``axes`` into a list of values for each key. Repeated keys accumulate.

    A value that is valid JSON is decoded, and a JSON list supplies all of its elements.
    """
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, values = parse_key_values([axis]).popitem()
        if isinstance(values, str):
            values = [parse_json_or_text(text) for text in split_commas(values)]
        elif not isinstance(values, list):
            values = [values]
        grid.setdefault(key, []).extend(values)
    return grid
