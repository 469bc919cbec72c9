"""Format exceptions, and attribute the unexpected ones to the plugin that raised them."""

from collections.abc import Iterator
from contextlib import contextmanager

from fiedler.runtime.errors import FiedlerError, MalformedError, PluginError


def format_exception_line(error: BaseException) -> str:
    """Format ``error`` on one line, with its type name unless it is a `FiedlerError`."""
    message = " ".join(str(error).split())
    if isinstance(error, FiedlerError):
        return message
    return f"{type(error).__name__}: {message}".removesuffix(": ")


@contextmanager
def wrap_plugin_errors(plugin: object, failure_description: str) -> Iterator[None]:
    """Re-raise an exception from the block as ``PluginError("<plugin> <failure_description>: <error>")``.

    `MemoryError`, and any `FiedlerError` other than `PluginError` and `MalformedError`, propagate unchanged.
    """
    try:
        yield
    except Exception as error:
        is_plugin_defect = isinstance(error, PluginError | MalformedError)
        if isinstance(error, MemoryError | FiedlerError) and not is_plugin_defect:
            raise
        raise PluginError(f"{plugin} {failure_description}: {format_exception_line(error)}") from error
