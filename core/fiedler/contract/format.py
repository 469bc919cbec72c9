"""The file format interface: the `Format` record, and the source and options that its reader receives."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from fiedler.contract.implementation import to_name_tuple
from fiedler.graph.graph import Graph
from fiedler.graph.repeats import Repeats
from fiedler.graph.weights import AUTO, Auto
from fiedler.runtime.errors import FileError, ParameterError, PluginError, format_unknown_name
from fiedler.runtime.validation import convert_validation_errors

COMMON_OPTIONS = ("weight", "directed", "repeats", "encoding")
"""The options that every reader receives."""
UNIVERSAL_OPTIONS = ("edge_data", "dayfirst", "gaps")
"""The options that any input accepts, because the core applies them."""
_CALL_KEYWORDS = ("format", "nodes", "carry", "registry", "path")
"""The keywords of `fiedler.read` and `fiedler.write`, which no format may use as an option name."""
_SIGNATURE_SEARCH_BYTES = 4096
"""The length of the file prefix that is matched against a format's ``signature``."""


class ReadOptions(BaseModel):
    """The options for reading a file or a table. A column is specified by name, or by position counting from 1.

    Its fields are the keywords of `read`, and a format's reader gets an instance.

    Parameters
    ----------
    weight
        The column or attribute that holds the weights.
    directed
        Whether edges have a direction, if not as the file says.
    repeats
        How repeated rows combine: unweighted ones by merge or count, and weighted ones by sum, max, min or mean.
    encoding
        The text encoding, if not UTF-8.
    source
        The column that edges start from.
    target
        The column that edges go to.
    header
        Whether the first row names the columns.
    bipartite
        Whether the graph is bipartite, so that an id in both the source and target columns is two nodes.
    separator
        What separates the cells: one character, or 'tab', or 'space' for any run of blanks.
    escape
        What escapes a quote inside a quoted cell: another quote, or as in Spark a backslash.
    decimal
        The decimal mark.
    comments
        Whether every line that starts with # or % is a comment, or none.
    sheet
        The sheet of a workbook.
    gaps
        Whether a directory's part files may skip numbers, as Spark's can.
    edge_data
        Whether to keep the edge rows with all their columns. By default they are kept if there are further columns.
    dayfirst
        Whether 03/04/2026 in an edge column is the 3rd of April.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.ReadOptions(source="payer", directed=True).source
    'payer'
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    weight: str | int | Auto | None = Field(default=AUTO, description="The column or attribute that holds the weights.")
    directed: bool | None = Field(default=None, description="Whether edges have a direction, if not as the file says.")
    repeats: Repeats | None = Field(
        default=None,
        description="How repeated rows combine: unweighted ones by merge or count, and weighted ones by sum, max, min "
        "or mean.",
    )
    encoding: str | None = Field(default=None, description="The text encoding, if not UTF-8.")
    source: str | int | None = Field(default=None, description="The column that edges start from.")
    target: str | int | None = Field(default=None, description="The column that edges go to.")
    header: bool | None = Field(default=None, description="Whether the first row names the columns.")
    bipartite: bool | None = Field(
        default=None,
        description="Whether the graph is bipartite, so that an id in both the source and target columns is two nodes.",
    )
    separator: str | None = Field(
        default=None, description="What separates the cells: one character, or 'tab', or 'space' for any run of blanks."
    )
    escape: Literal["quote", "backslash"] | None = Field(
        default=None,
        description="What escapes a quote inside a quoted cell: another quote, or as in Spark a backslash.",
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    comments: bool | None = Field(
        default=None, description="Whether every line that starts with # or % is a comment, or none."
    )
    sheet: str | None = Field(default=None, description="The sheet of a workbook.")
    gaps: bool | None = Field(
        default=None, description="Whether a directory's part files may skip numbers, as Spark's can."
    )
    edge_data: bool | None = Field(
        default=None,
        description="Whether to keep the edge rows with all their columns. By default they are kept if there are "
        "further columns.",
    )
    dayfirst: bool | None = Field(default=None, description="Whether 03/04/2026 in an edge column is the 3rd of April.")

    _recorded: Mapping[str, Any] = PrivateAttr(default_factory=dict)

    def __init__(self, /, **options: Any) -> None:
        with convert_validation_errors(type(self), "option"):
            super().__init__(**options)

    def with_recorded(self, recorded: Mapping[str, Any]) -> Self:
        """Return a copy with ``recorded`` merged into the values that `get_recorded` returns.

        These are hints for inference, from an earlier read or from the format. The option fields are unchanged.
        """
        copy = self.model_copy()
        copy._recorded = {**self._recorded, **recorded}
        return copy

    def get_recorded(self, name: str) -> Any:
        """Return the value that an earlier read inferred for the option ``name``, or None."""
        return self._recorded.get(name)

    def require_only(self, allowed: Collection[str], what: str) -> None:
        """Raise `ParameterError` if an option outside ``allowed`` and `UNIVERSAL_OPTIONS` is set.

        An option is set unless it is None or `AUTO`. ``what`` describes the input in the message.
        """
        for name, value in vars(self).items():
            if value not in (None, AUTO) and name not in (*allowed, *UNIVERSAL_OPTIONS):
                raise ParameterError(f"the option {name}= doesn't apply to {what}")


@dataclass(frozen=True)
class Source:
    """The file that a format's reader receives.

    Parameters
    ----------
    name : str
        The file's name, for messages.
    data : bytes
        Its contents, already decompressed.
    encoding : str, optional
        The text encoding that the caller specified.

    Examples
    --------
    >>> import fiedler as fd
    >>> source = fd.Source("edges.txt", b"a b")
    >>> source.text(), str(source.error("expected a weight", line=1))
    ('a b', 'edges.txt line 1: expected a weight')
    """

    name: str
    data: bytes
    encoding: str | None = None

    def text(self) -> str:
        """Return the decoded contents without a byte order mark. Raise `FileError` if they are not text."""
        advice = 'name its encoding, as in encoding="cp1252" or "utf-16" (--encoding)'
        try:
            text = self.data.decode(self.encoding or "utf-8").removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = len(self.data[: error.start + 1].splitlines())
            raise self.error(f"this is not {self.encoding or 'UTF-8'} text; {advice}", line) from None
        except (LookupError, UnicodeError):
            raise ParameterError(f"encoding={self.encoding!r} is not a text encoding that reads this file") from None
        nul_offset = text.find("\0")
        if nul_offset >= 0:
            line = get_line_number(text, nul_offset)
            raise self.error(f"a NUL character is not text; if the file is not corrupt, {advice}", line)
        return text

    def utf8(self) -> bytes:
        """Return the `text` as UTF-8. For ASCII that is ``data`` itself, which avoids two copies of a large file."""
        is_ascii_text = self.encoding is None and self.data.isascii() and b"\0" not in self.data
        if is_ascii_text:
            return self.data
        return self.text().encode(errors="replace")

    def error(self, message: str, line: int | None = None) -> FileError:
        """Return a `FileError` whose ``message`` is prefixed with the file's name and the ``line`` number."""
        location = self.name if line is None else f"{self.name} line {line}"
        return FileError(f"{location}: {message}")


def get_line_number(text: str | bytes, offset: int) -> int:
    """Return the 1-based number of the line of ``text`` that contains ``offset``.

    Lines are counted by LF, or by CR if no LF precedes ``offset``.
    """
    prefix = text[:offset]
    if isinstance(prefix, str):
        prefix = prefix.encode(errors="replace")
    return 1 + (prefix.count(b"\n") or prefix.count(b"\r"))


@dataclass(frozen=True)
class Format:
    """A file format, with any of a reader and two kinds of writer. A plugin provides it through ``fiedler_formats``.

    Parameters
    ----------
    name : str
        The name by which ``format=`` selects the format.
    extensions : collection of str, optional
        Such as ``".gml"``.
    read : callable, optional
        ``read(source, options)`` gets a `Source` and the `ReadOptions`, and returns a `Graph`.
    write : callable, optional
        ``write(graph, file)`` gets a binary file, and returns a note for each thing that the format could not hold.
    write_table : callable, optional
        ``write_table(columns, file, about)`` gets a result's arrays by name, and its provenance as plain data.
    own_options : pydantic model, optional
        Its fields are keywords of `read` and `write`. Each function above gets an instance as its last argument.
    holds_attributes : bool, default False
        Whether the writer keeps node attributes, so that a result can be written onto its graph.
    options : collection of str, optional
        The `ReadOptions` that the reader supports, besides ``weight``, ``directed``, ``repeats`` and ``encoding``.
    signature : bytes, optional
        A regular expression that matches the start of such a file. It is used if the extension identifies no format.

    Examples
    --------
    >>> import fiedler as fd
    >>> def read(source, options):
    ...     return fd.as_graph([line.split(" -> ") for line in source.text().splitlines()], directed=True)
    >>> arrows = fd.Format("arrows", extensions=[".arrows"], read=read)
    >>> arrows.read(fd.Source("a.arrows", b"a -> b"), fd.ReadOptions())
    <Graph: 2 nodes, 1 edge, directed, unweighted>
    """

    name: str
    _: KW_ONLY
    extensions: Collection[str] = ()
    read: Callable[..., Graph] | None = None
    write: Callable[..., Iterable[str] | None] | None = None
    write_table: Callable[..., Iterable[str] | None] | None = None
    own_options: type[BaseModel] | None = None
    holds_attributes: bool = False
    options: Collection[str] = ()
    signature: bytes | None = None

    def __post_init__(self) -> None:
        """Normalize ``extensions`` and ``options`` to tuples. Raise `PluginError` for a reserved option name."""
        extensions = tuple("." + extension.lower().lstrip(".") for extension in to_name_tuple(self.extensions))
        object.__setattr__(self, "extensions", extensions)
        object.__setattr__(self, "options", to_name_tuple(self.options))
        conflicts = self.custom_option_names & {*ReadOptions.model_fields, *_CALL_KEYWORDS}
        if conflicts:
            raise PluginError(
                f"the format {self.name!r} can't have an option called {min(conflicts)!r}: that name is reserved"
            )

    @property
    def custom_option_names(self) -> set[str]:
        """The field names of ``own_options``."""
        if self.own_options is None:
            return set()
        return set(self.own_options.model_fields)

    def make_option_arguments(self, options: Mapping[str, Any]) -> list[BaseModel]:
        """Return the trailing arguments of the reader or writer: ``[own_options(**options)]``, or ``[]`` without one.

        Raise `ParameterError` for an unknown or invalid option.
        """
        for name in options.keys() - self.custom_option_names:
            raise ParameterError(
                f"the format {self.name}: {format_unknown_name('option', name, self.custom_option_names)}"
            )
        if self.own_options is None:
            return []
        with convert_validation_errors(self.own_options, "option", f"the format {self.name}: "):
            return [self.own_options(**options)]

    def matches_signature(self, data: bytes) -> bool:
        """Return whether ``data`` starts with ``signature``, after any byte order mark and whitespace."""
        if not self.signature:
            return False
        prefix = data[:_SIGNATURE_SEARCH_BYTES].removeprefix(codecs.BOM_UTF8).lstrip()
        return re.match(self.signature, prefix) is not None
