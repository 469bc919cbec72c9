"""The decorator that compiles all kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def jit(function: Function, /) -> Function: ...
@overload
def jit(*, borrows: bool = False, fastmath: bool = False) -> Callable[[Function], Function]: ...
def jit(function: Function | None = None, /, *, borrows: bool = False, fastmath: bool = False) -> Any:
    """Compile a function with numba on its first call: serial, without the GIL, and cached on disk where possible.

    Decorating imports numba, so keep kernels in a module of their own and import it inside the calling function.

    Parameters
    ----------
    function : callable, optional
        The function to compile, if this is used as a bare decorator.
    borrows : bool, default False
        Declares that the kernel and its helpers neither allocate nor return arrays. They then skip reference counting,
        which otherwise costs more than a small helper's work.
    fastmath : bool, default False
        Allow floating-point sums to be reordered, so that they vectorise.

    Returns
    -------
    callable
        The kernel, or a decorator that makes one.

    Examples
    --------
    >>> import fiedler as fd
    >>> @fd.kit.jit
    ... def count_entries(csr):
    ...     return len(csr.indices)
    >>> count_entries(fd.sample("karate").csr)
    156
    """

    def compile_lazily(function: Function) -> Any:
        import numba

        options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
        if fastmath:
            options["fastmath"] = {"reassoc", "contract", "nsz"}
        try:
            from fiedler.runtime.jit.internals import Kernel
        except (ImportError, AttributeError, TypeError):
            # Fall back to no disk cache, since numba's own doesn't detect edits to helpers in other files.
            return numba.njit(function, **options)
        return Kernel(function, options, borrows)

    return compile_lazily if function is None else compile_lazily(function)
