"""fiedler's exception classes, and formatting functions for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MAX_LISTED_CHOICES = 20


class FiedlerError(Exception):
    """The base class of all fiedler exceptions.

    Examples
    --------
    >>> import fiedler as fd
    >>> try:
    ...     fd.read("nowhere.csv")
    ... except fd.FiedlerError as error:
    ...     print(error)
    nowhere.csv: no such file or directory
    """


class InputError(FiedlerError, ValueError):
    """The caller's graph, file, data or arguments are invalid.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.modularity([(1, 2), (2, 3)], [{1, 2}])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.InputError: ...
    """


class UnknownKeyError(InputError, KeyError):
    """A missing key of a mapping, whose ``get`` and ``in`` need a KeyError. Its message prints without quotes."""

    __str__ = Exception.__str__


class ParameterError(InputError):
    """An algorithm's parameter is unknown or out of range.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.detect([(1, 2)], resolutoin=2)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.ParameterError: leiden: unknown parameter 'resolutoin'; did you mean 'resolution'?...
    """


class ConfigError(InputError):
    """A setting, from an argument, an environment variable or a file, is unknown or invalid.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.Config(thread=2)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.ConfigError: unknown setting 'thread'; did you mean 'threads'?...
    """


class FileError(InputError):
    """A file can't be opened, is corrupt, or is ambiguous.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.read("nowhere.csv")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.FileError: nowhere.csv: no such file...
    """


class UnsupportedError(InputError):
    """No installed implementation supports this graph with these parameters.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.fiedler_vector([(1, 2), (3, 4)])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.UnsupportedError: the Fiedler vector needs a connected graph...
    """


class LimitError(InputError):
    """The work would exceed the memory limit or a size limit, and was not started.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.detect(fd.sample("karate"), "girvan_newman", max_edges=10)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.LimitError: ...
    """


class TooLargeError(LimitError):
    """The memory limit or one graph's array size limit is exceeded, so distributed or out-of-core work may help."""


class MalformedError(InputError):
    """Arrays violate the invariants of their structure. Inside a plugin's function, this counts as a plugin error."""


class PluginError(FiedlerError):
    """A plugin violated the contract or raised an unexpected exception.

    Examples
    --------
    >>> import fiedler as fd
    >>> class SeededDetector(fd.Detector):  # doctest: +ELLIPSIS
    ...     seed: int = 0
    Traceback (most recent call last):
    fiedler.runtime.errors.PluginError: SeededDetector can't have a parameter called 'seed'...
    """


class CancelledError(FiedlerError):
    """The call was cancelled, or exceeded its timeout.

    Examples
    --------
    >>> import fiedler as fd
    >>> import threading
    >>> cancel_event = threading.Event()
    >>> cancel_event.set()
    >>> with fd.control(cancel=cancel_event):  # doctest: +ELLIPSIS
    ...     fd.detect(fd.sample("karate"))
    Traceback (most recent call last):
    fiedler.runtime.errors.CancelledError: ...
    """


class LossWarning(UserWarning):
    """A file was written, but its format omits some of the data, or stores it where other programs don't read it.

    Examples
    --------
    >>> import fiedler as fd
    >>> import io, warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     losses = fd.write(fd.sample("karate"), io.BytesIO(), format="edgelist")
    >>> caught[0].category is fd.LossWarning
    True
    """


def format_items(items: Iterable[object], max_count: int = 5) -> str:
    """Format the reprs of up to ``max_count`` of ``items``, with an ellipsis for the rest: ``'a', 'b', ...``."""
    item_reprs = [repr(item) for item in islice(items, max_count + 1)]
    if len(item_reprs) > max_count:
        item_reprs[max_count:] = ["..."]
    return ", ".join(item_reprs)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Format ``count`` with ``noun`` or its ``plural``: ``1 node``, ``2,000 nodes``."""
    if count != 1:
        noun = plural or noun + "s"
    return f"{count:,} {noun}"


def format_unknown_name(category: str, name: object, choices: Iterable[object]) -> str:
    """Return the message that ``name`` is an unknown ``category``, with the closest match and the ``choices``."""
    choice_by_lowercase = {str(choice).lower(): str(choice) for choice in choices}
    if not choice_by_lowercase:
        return f"unknown {category} {name!r}; there are none"
    close_matches = get_close_matches(str(name).lower(), choice_by_lowercase, n=1)
    hint = f"did you mean {choice_by_lowercase[close_matches[0]]!r}? Known" if close_matches else "known"
    choice_list = format_items(sorted(choice_by_lowercase.values()), _MAX_LISTED_CHOICES)
    return f"unknown {category} {name!r}; {hint}: {choice_list}"


def format_os_error(error: OSError) -> str:
    """Return the lower-case description of ``error``, such as ``no such file or directory``."""
    return (error.strerror or str(error)).lower()
