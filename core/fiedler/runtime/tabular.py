"""The base class of results that convert to dataframes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self

from fiedler.runtime.active_registry import RegistryProtocol
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_count
from fiedler.runtime.frames import Library, make_frame
from fiedler.runtime.notebook import make_preview_rows, render_html_table
from fiedler.runtime.settings import get_call_settings


class Tabular(ABC):
    """A result that is a table."""

    registry: RegistryProtocol | None
    """The registry that created the result. The result's methods, and functions that receive it, use this registry."""
    input_paths: Collection[Path] = ()
    """The files that the result was computed from. Writing the result must not overwrite them."""

    def __new__(cls, *_: Any, **__: Any) -> Self:
        """Create the result, and record the current call's ``registry`` and ``input_paths`` on it."""
        table = super().__new__(cls)
        vars(table).update(registry=get_call_settings().registry, input_paths=get_call_settings().input_paths or ())
        return table

    def activate_registry(self) -> AbstractContextManager[None]:
        """Apply the thread count and limits of the result's registry inside the block, for lazy computations."""
        return self.registry.activate() if self.registry else nullcontext()

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes to pickle, with any registry replaced by a picklable factory."""
        return vars(self) | {"registry": self.registry and self.registry.make_pickle_factory()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore the attributes in ``state``, and rebuild any registry from its factory."""
        vars(self).update(state, registry=state["registry"] and state["registry"]())

    @abstractmethod
    def columns(self) -> dict[str, Array]:
        """Return the table's columns by name."""

    def to_frame(self, library: Library = "polars") -> Any:
        """Return the result as a dataframe.

        Parameters
        ----------
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.detect([("a", "b")]).to_frame().rows()
        [('a', 0), ('b', 0)]
        """
        return make_frame(self.columns(), library)

    def _repr_html_(self) -> str:
        """Return an HTML preview for notebooks, with the first line of ``repr`` and the row and column counts."""
        columns = self.columns()
        heading = repr(self).partition("\n")[0].removeprefix("<").removesuffix(">")
        row_count = len(next(iter(columns.values())))
        size = f"{format_count(row_count, 'row')} and {format_count(len(columns), 'column')}"
        return render_html_table(heading, make_preview_rows(columns.items()), [f"{size} in to_frame()"])


class ColumnTable(Tabular):
    """A dict of columns, wrapped so that the table writers accept it."""

    def __init__(self, columns: dict[str, Array]) -> None:
        self._columns = columns

    def columns(self) -> dict[str, Array]:
        return self._columns


def format_text_table(rows: Sequence[Sequence[str]]) -> str:
    """Format ``rows`` as plain text with left-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
