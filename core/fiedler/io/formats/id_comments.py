"""Comment lines that store node ids which a format can't represent. Other programs ignore them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from fiedler.contract.format import Source
from fiedler.io.formats.json_values import convert_json_ids, parse_json, to_json_value
from fiedler.runtime.threads import spans

_IDS_PER_LINE = 8  # Some readers have a fixed line buffer.


def format_id_comments(marker: str, key: str, ids: Sequence[Any]) -> list[str]:
    """Return lines such as ``% fiedler ids: ["a", "b"]``, which start with ``marker`` and list ``ids`` as ``key``."""
    values = list(ids) if set(map(type, ids)) <= {int, str} else to_json_value(list(ids))
    line_spans = spans(len(values), _IDS_PER_LINE)
    return [f"{marker} fiedler {key}: {json.dumps(values[start:stop])}" for start, stop in line_spans]


def parse_id_comments(source: Source, text: str, key: str) -> list[Any] | None:
    """Return the ids that the comments in ``text`` list under ``key``, or None if there is no such comment."""
    json_lists = re.findall(rf" fiedler {key}: (\[[^\r\n]*\])", text[: text.rfind("]") + 1])
    if not json_lists:
        return None
    id_lists = parse_json(Source(source.name, f"[{','.join(json_lists)}]".encode(errors="replace")))
    return convert_json_ids(source, [node for ids in id_lists if isinstance(ids, list) for node in ids])
