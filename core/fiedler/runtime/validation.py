"""Argument validation, with pydantic's errors converted to one short message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral

from pydantic import BaseModel, ValidationError

from fiedler.runtime.errors import ParameterError, format_unknown_name

_RANGE_ERROR_PREFIXES = ("greater_than", "less_than", "finite_number")
_BOUND_PHRASES = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


@contextmanager
def convert_validation_errors(
    model: type[BaseModel], field_noun: str, prefix: str = "", error_type: Callable[[str], Exception] = ParameterError
) -> Iterator[None]:
    """Re-raise a pydantic ``ValidationError`` of ``model`` inside the block as ``error_type(message)``.

    The message starts with ``prefix``, and calls each field a ``field_noun``, such as "parameter".
    """
    try:
        yield
    except ValidationError as validation_error:
        raise error_type(prefix + _format_validation_error(validation_error, model, field_noun)) from None


def _format_validation_error(error: ValidationError, model: type[BaseModel], field_noun: str) -> str:
    """Return a message that names each invalid field once, with its value and its requirements."""
    requirements_by_subject: dict[str, list[str]] = {}
    for detail in error.errors(include_url=False):
        path, field_model = _resolve_field_path(model, detail["loc"])
        message = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if detail["type"] == "extra_forbidden":
            parent_path = path[: path.rfind(".") + 1]
            known_paths = (parent_path + name for name in field_model.model_fields)
            requirements_by_subject[format_unknown_name(field_noun, path, known_paths)] = []
        elif detail["type"] == "missing":
            requirements_by_subject[f"{field_noun} {path!r} is required"] = []
        elif not path:
            requirements_by_subject[message] = []
        else:
            if detail["type"].startswith(_RANGE_ERROR_PREFIXES):
                bounds = _format_bounds(field_model, path.rpartition(".")[2])
                if bounds:
                    finiteness = "finite, " if detail["type"] == "finite_number" else ""
                    message = f"should be {finiteness}{bounds}"
            requirements_by_subject.setdefault(f"{path}={detail['input']!r:.60}", []).append(message)
    return "; ".join(
        f"{subject} {' or '.join(requirements)}".strip() for subject, requirements in requirements_by_subject.items()
    )


def _resolve_field_path(model: type[BaseModel], location: tuple[int | str, ...]) -> tuple[str, type[BaseModel]]:
    """Return the dotted path of the field at ``location``, and the model that declares it.

    The path omits the names that pydantic adds for the members of a union.
    """
    for depth, key in enumerate(location):
        field = model.model_fields.get(str(key))
        annotation = field.annotation if field else None
        is_last_key = depth + 1 == len(location)
        if is_last_key or not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
            return ".".join(map(str, location[: depth + 1])), model
        model = annotation
    return "", model


def _format_bounds(model: type[BaseModel], field_name: str) -> str:
    """Return the bounds of ``field_name``, as in "at least 0 and below 1", or "" if it is unknown or unbounded.

    pydantic reports only the bound that was violated.
    """
    if field_name not in model.model_fields:
        return ""
    bounds = [
        f"{phrase} {getattr(constraint, key)}"
        for key, phrase in _BOUND_PHRASES.items()
        for constraint in model.model_fields[field_name].metadata
        if hasattr(constraint, key)
    ]
    return " and ".join(bounds)


def validate_integer(name: str, value: object, minimum: int) -> int:
    """Return ``value`` as an int if it is an integer of at least ``minimum``, and not a bool.

    Otherwise raise `ParameterError`, with the argument's ``name`` in the message.
    """
    if isinstance(value, Integral) and not isinstance(value, bool):
        integer = int(value)
        if integer >= minimum:
            return integer
    raise ParameterError(f"{name}={value!r} should be an integer, {minimum} or more")
