"""Detect formats that fiedler doesn't read, so that an error names them and they are not parsed as edge lists."""

import re

from fiedler.contract.format import Source

_EXTENSIONS_BY_FORMAT = {
    "Graphviz": (".dot", ".gv"),
    "JSON Lines": (".jsonl", ".ndjson"),
    "LGL": (".lgl",),
    "Trivial Graph Format": (".tgf",),
    "graph6": (".g6", ".s6", ".d6"),
    "YAML": (".yaml", ".yml"),
    "RDF": (".ttl", ".n3", ".rdf", ".owl"),
    "a Python pickle": (".pkl", ".pickle", ".gpickle"),
}
_SIGNATURE_BY_FORMAT = {
    "Graphviz": rb"(//[^\n]*+\s++)*+(?i:(strict\s++)?(di)?graph)\b[^{\n]{0,100}+\s*+\{(?![}'])",
    "DIMACS": rb"(c\b[^\n]*+\s++)*+p[ \t]++[a-z]++[ \t]++\d++[ \t]++\d++\s++[aecn][ \t]",
    "GDF": rb"(node|edge)def>",
    "LEDA": rb"(#[^\n]*+\s++)*+LEDA\.GRAPH",
    "Tulip": rb"\(tlp\b",
    "NetDraw or Network Workbench": rb"(?i)\*(node data|nodes)\b",
    "RDF": rb"@(prefix|base)\s++\S*+\s*+<",
    "HTML, or XML other than GraphML and GEXF": rb"(?i)<(\?xml\b|!doctype\b|html\b|graph[\s>])",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "a numpy array": rb"\x93NUMPY",
    "Arrow or Feather": rb"ARROW1\0",
    "SQLite": rb"SQLite format 3\0",
    "HDF5": rb"\x89HDF",
}
_SIGNATURE_SEARCH_BYTES = 4096
_UTF8_BOM = b"\xef\xbb\xbf"


def reject_unsupported_format(source: Source, extension: str, *, has_known_signature: bool) -> None:
    """Raise if ``source`` has an unsupported format. If it ``has_known_signature``, only ``extension`` is tested."""
    start = source.data[:_SIGNATURE_SEARCH_BYTES].removeprefix(_UTF8_BOM).lstrip()
    names = [name for name, extensions in _EXTENSIONS_BY_FORMAT.items() if extension in extensions]
    if not has_known_signature:
        names += [name for name, pattern in _SIGNATURE_BY_FORMAT.items() if re.match(pattern, start)]
    if names:
        raise source.error(
            f"this looks like {names[0]}, which fiedler doesn't read; save it as CSV or GraphML, "
            'or if it is a plain list of edges pass format="edgelist" (--format)'
        )
