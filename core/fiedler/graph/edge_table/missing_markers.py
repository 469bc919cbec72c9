"""Texts that stand for a missing value in a column of numbers or dates."""

SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
)
_NULL_WORDS = frozenset(["", "NA", "N/A", "<NA>", "NAN", "NAT", "NULL", "NONE", "\\N"])


def is_missing_marker(text: str) -> bool:
    """Return whether ``text`` is a null word such as ``NA``, in any letter case, or a spreadsheet error value."""
    uppercase_text = text.upper()
    return uppercase_text in _NULL_WORDS or uppercase_text in SPREADSHEET_ERRORS
