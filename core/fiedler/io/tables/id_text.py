"""Convert node ids to and from text: integer detection, and escaping against spreadsheet formula injection."""

import json
import re
from collections import Counter
from typing import Any

from fiedler.graph.nodes import Nodes
from fiedler.runtime.errors import InputError

_INTEGER_PATTERN = r"(?:0|-?[1-9][0-9]{0,99}+)"
_INTEGER_LIST = re.compile(rf"{_INTEGER_PATTERN}(?:,{_INTEGER_PATTERN})*+")
_INTEGER_WITH_POINT_ZERO = re.compile(r"(0|-?[1-9][0-9]{0,14})\.0")
_SCIENTIFIC_NOTATION = re.compile(r"-?[0-9](\.[0-9]{1,18})?[eE]\+[0-9][0-9]")
"""The form that R, numpy and spreadsheets print, and that nobody types."""
_INTEGER_LIKE_PATTERN = rf"(?:{_SCIENTIFIC_NOTATION.pattern}|{_INTEGER_PATTERN}(?:\.0)?)"
_INTEGER_LIKE_LIST = re.compile(rf"{_INTEGER_LIKE_PATTERN}(?:,{_INTEGER_LIKE_PATTERN})*+")
_FORMULA = re.compile(r"'*\s*(?:=|[-+@].*(?:\||[^\W\d][\w.]*\s*\())", re.DOTALL)
# R and numpy print all 15 digits that a float holds.
_MIN_LOSSY_FLOAT = 1e15
# A spreadsheet's 1.23457E+11, with a capital E, shows only the first few.
_MIN_LOSSY_SPREADSHEET_FLOAT = 1e11


def parse_ids(texts: list[str]) -> list[Any]:
    """Return ``texts`` as integers if every one prints back unchanged, and otherwise the list ``texts`` itself.

    An empty ``texts`` gives a new empty list.
    """
    if not texts:
        return []
    if not _INTEGER_LIST.fullmatch(texts[0]):
        return texts
    joined_text = ",".join(texts)  # One match is faster than one for each text.
    are_integers = _INTEGER_LIST.fullmatch(joined_text) and joined_text.count(",") < len(texts)
    return list(map(int, texts)) if are_integers else texts


def could_be_integers(texts: list[str]) -> bool:
    """Return whether each of ``texts`` is an integer, or could be one that was printed as a float."""
    if not texts or not _INTEGER_LIKE_LIST.fullmatch(texts[0]):
        return False
    return bool(_INTEGER_LIKE_LIST.fullmatch(",".join(texts)))


def find_float_formatted_integers(texts: list[str], *, allows_point_zero: bool) -> list[str] | None:
    """Return the ``texts`` that are integers printed as floats, or None unless all the others are plain integers.

    ``1e+05`` counts among any integers. ``7.0`` could be a version number, so it counts only with
    ``allows_point_zero``, and only if all ``texts`` have that form.
    """
    if allows_point_zero and all(map(_INTEGER_WITH_POINT_ZERO.fullmatch, texts)):
        return texts
    if not could_be_integers(texts):
        return None
    float_texts = [text for text in texts if not _INTEGER_LIST.fullmatch(text) or "," in text]
    are_integers = all(_SCIENTIFIC_NOTATION.fullmatch(text) and float(text).is_integer() for text in float_texts)
    return float_texts if are_integers else None


def has_lost_digits(text: str) -> bool:
    """Return whether the float ``text`` is too large to show every digit of the integer that it stands for."""
    threshold = _MIN_LOSSY_SPREADSHEET_FLOAT if "E" in text else _MIN_LOSSY_FLOAT
    return abs(float(text)) >= threshold


def format_ids(nodes: Nodes) -> list[str]:
    """Return the ids of ``nodes`` as text, or raise if two of them have the same text."""
    ids = nodes[:]
    if set(map(type, ids)) == {str}:
        return ids
    texts = list(map(str, ids))
    if not nodes.are_integers and len(set(texts)) < len(texts):
        duplicate = Counter(texts).most_common(1)[0][0]
        raise InputError(
            f"two ids both print as {duplicate!r}, so text can't tell them apart; write JSON, or rename one"
        )
    return texts


def escape_formula(text: str) -> str:
    """Prefix ``text`` with an apostrophe if it is a spreadsheet formula, or looks like an escaped one already."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Remove the apostrophe that `escape_formula` adds to ``text``."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def format_cell_value(value: Any) -> str:
    """Return ``str(value)``, or for a list its items joined by spaces, as JSON strings if they need quoting."""
    if type(value) is not list:
        return str(value)
    texts = map(str, value)
    return " ".join(text if re.fullmatch(r'[^\s"]+', text) else json.dumps(text, ensure_ascii=False) for text in texts)
