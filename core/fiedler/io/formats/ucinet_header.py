"""Parse the header of a UCINET DL file."""

import re
from dataclasses import dataclass, field

from fiedler.contract.format import Source, get_line_number
from fiedler.io.formats.numbered_nodes import parse_declared_count

_LAYOUTS = ("fullmatrix", "upperhalf", "lowerhalf", "edgelist1", "edgelist2", "nodelist1", "nodelist2")
_LAYOUT_BY_ABBREVIATION = dict(zip(("fm", "uh", "lh", "el1", "el2", "nl1", "nl2"), _LAYOUTS, strict=True))
_LABELS_KEYWORD = r"(?:(?P<axis>row|col|column|matrix|level)\s++)?labels"
_KEYWORD = re.compile(
    rf"""[\s,]*+(?:(?P<size>n[rcm]?)[\s=]++(?P<number>\w++) | format[\s=]++(?P<layout>\w++)
    | diagonal[\s=]++(?P<diagonal>present|absent) | {_LABELS_KEYWORD}[\s=]*+(?:(?P<embedded>embedded\s*+:?)|:)
    | (?P<data>data\s*+:) | (?P<dl>dl\b))""",
    re.I | re.X,
)
_LABEL = re.compile(r'[\s,]*+(?:"([^"]*+)"|([^\s,"]++))')


@dataclass
class Header:
    """The values of the keywords before ``data:``."""

    sizes: dict[str, int] = field(default_factory=dict)
    layout: str = "fullmatrix"
    has_diagonal: bool = True
    labels: dict[str, list[str]] = field(default_factory=dict)
    """The listed labels of each axis: "row", "col" and "mat"."""
    embedded_axes: set[str] = field(default_factory=set)
    """The axes whose labels are in the data."""
    data_offset: int = 0


def parse_header(source: Source, text: str) -> Header:
    """Parse the keywords of ``text`` up to and including ``data:``."""
    header = Header()
    offset = 0
    while True:
        keyword = _match_keyword(source, text, offset)
        offset = keyword.end()
        if keyword["data"]:
            break
        axis = (keyword["axis"] or "").lower().replace("level", "mat")[:3]
        if keyword["size"]:
            header.sizes[keyword["size"].lower()] = parse_declared_count(source, keyword["number"], "number of nodes")
        elif keyword["layout"]:
            layout = keyword["layout"].lower()
            header.layout = _LAYOUT_BY_ABBREVIATION.get(layout, layout)
        elif keyword["diagonal"]:
            header.has_diagonal = keyword["diagonal"].lower() == "present"
        elif keyword["embedded"]:
            header.embedded_axes.update([axis] if axis else ["row", "col"])
        elif not keyword["dl"]:
            header.labels[axis or "row"], offset = _parse_labels(text, offset)
    header.data_offset = offset
    if header.layout not in _LAYOUTS:
        raise source.error(f"the DL format {header.layout!r} is not read; these are: {', '.join(_LAYOUTS)}")
    return header


def _match_keyword(source: Source, text: str, offset: int) -> re.Match[str]:
    """Return the match of the DL keyword at ``offset`` of ``text``, or raise a `FileError` if there is none."""
    keyword = _KEYWORD.match(text, offset)
    if keyword:
        return keyword
    remainder = text[offset:].lstrip(", \t\r\n")
    excerpt = remainder[:40].partition("\n")[0]
    line = get_line_number(text, len(text) - len(remainder))
    raise source.error(f"expected a keyword of DL, or 'data:', not {excerpt!r}", line)


def _parse_labels(text: str, offset: int) -> tuple[list[str], int]:
    """Return the labels from ``offset`` up to the next keyword, and the offset after them."""
    labels = []
    while not _is_end_of_labels(text, offset):
        label = _LABEL.match(text, offset)
        if not label:
            break
        labels.append(label[2] or label[1])
        offset = label.end()
    return labels, offset


def _is_end_of_labels(text: str, offset: int) -> bool:
    """Return whether a keyword starts at ``offset``. ``DL``, and ``N`` without ``=``, are valid labels."""
    keyword = _KEYWORD.match(text, offset)
    if not keyword or keyword["dl"]:
        return False
    return not keyword["size"] or "=" in keyword[0]
