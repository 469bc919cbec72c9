"""XML for GraphML and GEXF: a parser that expands no entities and loads no external resource, and escaping."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from fiedler.contract.format import Source
from fiedler.graph.nodes import Nodes
from fiedler.io.formats.document import make_misplaced_edges_error, make_nesting_error
from fiedler.io.formats.lines import Values, format_date_columns, to_arrow_strings
from fiedler.io.tables.id_text import format_ids
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError
from fiedler.runtime.settings import checkpoint, get_call_settings

# Elements that are freed before the garbage collector sees them cost a fifth as much, so a chunk creates only a few.
_MIN_CHUNK_SIZE = 1 << 12
_MAX_CHUNK_SIZE = 1 << 20
_FORBIDDEN_CHARACTER = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_NUMBER_TYPES: dict[str | None, type] = {"float": float, "double": float}
_NUMBER_TYPES |= dict.fromkeys(["int", "integer", "long", "short", "byte"], int)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NON_FINITE_SPELLINGS = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}
"""The spellings of XML Schema."""
_SAFE_TEXT = re.compile(r"[\w .,:@/+-]*")
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)


class _PrologEndedError(Exception):
    """The signal that stops a parser at the root element."""


def parse_xml(
    source: Source, root_tag: str, drain: Callable[[Element], bool | None] | None = None
) -> tuple[Element, Element]:
    """Parse ``source``, and return its root and its only ``<graph>``, with the namespaces removed from all tags.

    ``drain`` is called with the partial root after each chunk. It may remove complete elements, and returns whether it
    did. After it returns None, it is not called again. Raises if the XML is malformed, declares entities, is nested too
    deeply, has a root other than ``root_tag``, or doesn't have exactly one ``<graph>``.
    """
    data = source.text().lstrip() if source.encoding else source.data.lstrip()
    try:
        _reject_entities(source, data)
        container = _parse_in_chunks(source, data, drain)
    except (ParseError, expat.ExpatError) as error:
        raise source.error(f"this is not well-formed XML: {error}") from None
    except (LookupError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise source.error(f"{error}; name the file's encoding with encoding=") from None

    level = list(container)
    for _ in range(get_call_settings().limits.nesting):
        for element in level:
            element.tag = strip_namespace(element.tag)
        level = [child for element in level for child in element]
    if level:
        raise make_nesting_error(source)
    root = container[0]
    if root.tag != root_tag:
        raise source.error(f"expected <{root_tag}>, but the file starts with <{root.tag}>")
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise source.error(f"expected one <graph>, but found {len(graphs)}")
    return root, graphs[0]


def _parse_in_chunks(source: Source, data: str | bytes, drain: Callable[[Element], bool | None] | None) -> Element:
    """Parse ``data`` incrementally, and return a synthetic element whose only child is the document's root.

    ``drain`` is called after each chunk, as `parse_xml` describes. Raises if the nesting limit is exceeded.
    """
    builder = TreeBuilder()
    parser = XMLParser(target=builder)
    container = builder.start("container", {})
    offset = 0
    chunk_size = _MIN_CHUNK_SIZE
    while offset < len(data):
        checkpoint()
        parser.feed(data[offset : offset + chunk_size])
        offset += chunk_size
        _check_open_depth(source, container)
        was_drained = drain(container[0]) if drain and len(container) else False
        if was_drained is None:
            drain = None
        chunk_size = _MIN_CHUNK_SIZE if was_drained else min(2 * chunk_size, _MAX_CHUNK_SIZE)
    parser.close()
    return container


def _reject_entities(source: Source, data: str | bytes) -> None:
    """Raise if ``data`` declares an entity. Only the prolog is parsed, since declarations precede the root element."""

    def reject_declaration(name: str, *_: object) -> None:
        raise source.error(f"it declares the XML entity {name!r}, and entities are not expanded")

    def stop_parsing(*_: object) -> None:
        raise _PrologEndedError

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = reject_declaration
    parser.StartElementHandler = stop_parsing
    with suppress(_PrologEndedError):
        parser.Parse(data, True)


def _check_open_depth(source: Source, element: Element) -> None:
    """Raise if the open descendants of ``element`` exceed ``limits.nesting``, so that such a file fails early."""
    for _ in range(get_call_settings().limits.nesting + 1):
        if not len(element):
            return
        element = element[-1]
    raise make_nesting_error(source)


@lru_cache(maxsize=256)
def strip_namespace(tag: str) -> str:
    """Return ``tag`` without its ``{namespace}`` prefix."""
    return tag.rpartition("}")[2]


def reject_misplaced_edges(source: Source, root: Element, known_tags: set[str], edge_count: int) -> None:
    """Raise for an element outside ``known_tags`` that could hold edges.

    That is one with endpoint attributes, or any child of ``<graph>`` or ``<edges>`` if ``edge_count`` is 0.
    """
    parents = [root, *root.iter("graph"), *root.iter("edges")] if edge_count else root.iter()
    for parent in parents:
        if known_tags.issuperset(map(attrgetter("tag"), parent)):
            continue
        lacks_expected_edges = not edge_count and parent.tag in ("graph", "edges")
        for element in parent:
            if element.tag not in known_tags and (lacks_expected_edges or _has_endpoint_attributes(element)):
                raise make_misplaced_edges_error(source, f"<{element.tag}>", "<edge> elements of the <graph>")


def _has_endpoint_attributes(element: Element) -> bool:
    """Return whether ``element`` or any of its descendants has the attribute ``target`` or ``to``."""
    return any("target" in descendant.attrib or "to" in descendant.attrib for descendant in element.iter())


def parse_value(text: str | None, type_name: str | None) -> Any:
    """Parse ``text`` as the number or boolean type ``type_name``. Blank text of such a type becomes None.

    ``text`` is returned unchanged if it is None, if it is invalid for the type, or if ``type_name`` is any other type.
    """
    is_text_type = type_name not in _NUMBER_TYPES and type_name != "boolean"
    if text is None or is_text_type:
        return text
    if not text.strip():
        return None
    if type_name == "boolean":
        return _BOOLEANS.get(text.strip().lower(), text)
    try:
        return _NUMBER_TYPES[type_name](text)
    except ValueError:
        return text


def parse_values(texts: list[str], type_name: str | None) -> list[Any]:
    """Apply `parse_value` to ``texts``, with a fast path for valid numbers."""
    with suppress(KeyError, ValueError):
        return list(map(_NUMBER_TYPES[type_name], texts))
    return [parse_value(text, type_name) for text in texts]


def infer_type_name(values: Iterable[Any]) -> str:
    """Return "boolean", "long", "double" or "string": the narrowest type that holds all ``values`` except None."""
    present_values = [value for value in values if value is not None]
    value_types = set(map(type, present_values))
    if value_types == {int}:
        fits_int64 = all(abs(value) < 2**63 for value in present_values)
        return "long" if fits_int64 else "string"
    if value_types == {bool}:
        return "boolean"
    if value_types and value_types <= {int, float}:
        return "double"
    return "string"


def escape_value(value: Any) -> str:
    """Return ``value`` as escaped XML text, or raise `InputError` if it has a character that XML forbids.

    Booleans, NaN and infinities are spelled as in XML Schema.
    """
    text = str(value)
    if isinstance(value, bool):
        text = text.lower()
    elif isinstance(value, float):
        text = _NON_FINITE_SPELLINGS.get(text, text)
    if _SAFE_TEXT.fullmatch(text):
        return text
    forbidden = _FORBIDDEN_CHARACTER.search(text)
    if forbidden:
        raise InputError(f"XML can't hold the character {forbidden[0]!r} in {text!r:.60}; write JSON or GML")
    return text.translate(_ESCAPES)


def escape_ids(nodes: Nodes) -> Values:
    """Return the ids of ``nodes`` as an Arrow array of escaped strings."""
    return to_arrow_strings(nodes.array if nodes.are_integers else list(map(escape_value, format_ids(nodes))))


def wrap_values(prefix: str, values: Iterable[Any], suffix: str) -> list[str]:
    """Return each of ``values``, escaped, between ``prefix`` and ``suffix``. None becomes an empty string."""
    return ["" if value is None else prefix + escape_value(value) + suffix for value in values]


def prepare_edge_attributes(columns: Mapping[str, Array], notes: list[str]) -> dict[str, list[Any]]:
    """Return ``columns`` as lists, with dates formatted as text.

    A column with a character that XML forbids is omitted, and a message about it is appended to ``notes``.
    """
    attributes = {}
    for name, column in format_date_columns(columns).items():
        values = column.tolist()
        if columns[name].dtype == object and _FORBIDDEN_CHARACTER.search("".join(map(str, values))):
            notes.append(f"XML can't hold a character in the edge attribute {name!r}, so it is left out; JSON can")
        else:
            attributes[name] = values
    return attributes
