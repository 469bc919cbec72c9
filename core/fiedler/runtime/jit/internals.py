"""All uses of numba's private API. The import fails if a name is missing, and `jit` then falls back to ``njit``."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.types import unliteral
from numba.extending import is_jitted

from fiedler.runtime.progress import progress

_CODE_GENERATOR_FILES = ("__init__.py", "atomics.py", "simd.py")
"""The files of this package that affect generated code, and so are part of every cache key."""
_is_compiling = ContextVar("fiedler_compiling", default=False)


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A numba dispatcher that avoids recompilation, and reports progress when it compiles."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], borrows: bool) -> None:
        target_options = {"nopython": True, "no_cfunc_wrapper": True, **options}
        if borrows:
            target_options["_nrt"] = False
        else:
            target_options["forceinline"] = True
        super().__init__(function, targetoptions=target_options)
        self._compiler.compile = partial(_compile_with_progress, self._compiler.compile)
        with suppress(RuntimeError):  # numba found no writable cache directory.
            self._cache = SourceKeyedCache(function, borrows)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Drop literal types from ``args``, or numba would recompile a helper for each constant passed to it."""
        return super().get_call_template(tuple(map(unliteral, args)), kws)

    def __reduce__(self) -> str:
        """Return the qualified name, so that the kernel is pickled by reference."""
        return str(self.__qualname__)


def _compile_with_progress(compile_kernel: Callable[..., Any], *signature: Any) -> Any:
    """Call ``compile_kernel`` and report progress, except for helpers that compile inside another kernel."""
    if _is_compiling.get():
        return compile_kernel(*signature)
    token = _is_compiling.set(True)
    try:
        with progress("compiling for this machine, on first use only", delay=0):
            return compile_kernel(*signature)
    finally:
        _is_compiling.reset(token)


class SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    """A disk cache whose key includes the source files of a kernel's helpers.

    numba checks only the kernel's own file, and would load stale code after an edit to a helper in another file.
    """

    def __init__(self, function: Any, borrows: bool) -> None:
        super().__init__(function)
        self._function = function
        self._borrows = borrows

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Return numba's key, paired with the hashes of the kernel's, its helpers' and the code generators' files."""
        files = _collect_source_files(self._function, set())
        files |= {str(Path(__file__).with_name(name)) for name in _CODE_GENERATOR_FILES}
        return super()._index_key(signature, codegen), tuple(sorted(map(_hash_file, files)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached overload for ``signature``, or None. On any exception, clear the index and return None.

        With ``borrows``, skip numba's import of its compiler, which takes 0.25 seconds.
        """
        try:
            if self._borrows:
                rtsys.initialize(context)
                return self._load_overload(signature, context)
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a corrupt file can raise anything. Clearing the index forces a recompilation.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Write ``compiled`` to the disk cache, ignoring any exception."""
        with suppress(Exception):  # A full or read-only disk, or a corrupt index, costs only a recompilation.
            super().save_overload(signature, compiled)


def _collect_source_files(function: Any, visited: set[Any]) -> set[str]:
    """Return the source files of ``function`` and of the kernels that it references, directly or through a module.

    The search is recursive. It adds each function to ``visited``, and skips kernels that are in it already.
    """
    visited.add(function)
    names = function.__code__.co_names
    global_values = [function.__globals__.get(name) for name in names]
    modules = [value for value in global_values if isinstance(value, ModuleType)]
    module_attributes = [vars(module).get(name) for module in modules for name in names]
    files = {function.__code__.co_filename}
    for helper in global_values + module_attributes:
        if is_jitted(helper) and helper.py_func not in visited:
            files |= _collect_source_files(helper.py_func, visited)
    return files


@cache
def _hash_file(file: str) -> str:
    """Return the SHA-256 hex digest of the contents of ``file``, which is read once per process."""
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def _require_private_names() -> None:
    """Raise `AttributeError` if numba lacks a private name that this module uses.

    Some are only overridden, or used when a kernel runs, so their absence would otherwise show late or never.
    """
    dispatcher = CPUDispatcher(_require_private_names, targetoptions={})
    attrgetter("_compiler.compile", "_cache", "get_call_template")(dispatcher)
    attrgetter("_index_key", "_load_overload", "load_overload", "save_overload", "flush")(FunctionCache)
    attrgetter("_nrt", "no_cfunc_wrapper")(dispatcher.targetdescr.options)
    attrgetter("initialize")(rtsys)


_require_private_names()
