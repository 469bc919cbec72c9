"""The context of a call, which is passed to a plugin's function."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fiedler.runtime.errors import ParameterError
from fiedler.runtime.progress import progress
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import get_thread_count


class _MissingInputError(ParameterError, KeyError):
    """A `KeyError` for a data input that the caller omitted. Its message is not quoted."""

    __str__ = Exception.__str__


class DataInputs(dict[str, Any]):
    """The data inputs of a call. A missing key is reported as the caller's error, not as a plugin failure."""

    def __missing__(self, name: str) -> Any:
        raise _MissingInputError(f"this algorithm needs {name}= (--{name.replace('_', '-')})")


@dataclass(frozen=True)
class Context:
    """The last argument of an algorithm's function: the random generator, data inputs, thread count and progress.

    Parameters
    ----------
    seed : int
        The call's seed.
    data : mapping, optional
        The algorithm's declared inputs that the caller passed, in node order.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.Context(seed=1).rng.random() == fd.Context(seed=1).rng.random()
    True
    """

    seed: int
    data: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def rng(self) -> "np.random.Generator":
        """The call's random generator. Draw all randomness from it, or from `fiedler.kit.block_rng` with `seed`."""
        return np.random.default_rng(self.seed)

    @property
    def threads(self) -> int:
        """The number of threads that the call may use."""
        return get_thread_count()

    def checkpoint(self) -> None:
        """Raise `CancelledError` if the call was cancelled or has timed out."""
        checkpoint()

    def progress(self, task: str, total: float | None = None) -> AbstractContextManager[Callable[[float], None]]:
        """Return a context manager that reports the progress of ``task`` towards ``total``.

        Use ``with context.progress("walking", n) as advance:``, then ``advance(1)``, which is also a checkpoint.
        """
        return progress(task, total)
