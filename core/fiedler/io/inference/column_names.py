"""The column names that people use, and what they say about a column."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fiedler.graph.edge_table.dates import TIME_WORDS, split_words
from fiedler.graph.edge_table.number_parsing import AMOUNT_WORDS

_DIRECTIONAL_PAIRS = [
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("from", "to"),
    ("payer", "payee"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("orig", "dest"),
    ("originator", "beneficiary"),
    ("debtor", "creditor"),
    ("debit", "credit"),
    ("lender", "borrower"),
    ("exporter", "importer"),
    ("caller", "callee"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("citing", "cited"),
    ("parent", "child"),
    ("buyer", "seller"),
    ("ego", "alter"),
    ("subject", "object"),
    ("head", "tail"),
]
_AFFIX_ONLY_PAIRS = [("debit", "credit")]
"""Alone, these name two columns of amounts."""
_LITERAL_PAIRS = [pair for pair in _DIRECTIONAL_PAIRS if pair not in _AFFIX_ONLY_PAIRS]
_LITERAL_PAIRS += [
    (source + suffix, target + suffix)
    for source, target in _DIRECTIONAL_PAIRS
    for suffix in ("id", "node", "nodeid", "account")
]
_LITERAL_PAIRS.append(("startid", "endid"))
_ENDPOINT_WORDS = {word for pair in _DIRECTIONAL_PAIRS for word in pair}
_SYMMETRIC_AFFIXES = [("1", "2"), ("a", "b"), ("start", "end"), ("left", "right"), ("l", "r")]
_SYMMETRIC_LITERALS = [("u", "v"), ("i", "j")]
_RELATION_WORDS = {"predicate", "relation", "relationship", "rel", "interaction", "verb"}
_NEO4J_ID = re.compile(r".*:((?:START_|END_)?ID)(?:\((.*)\))?")
_NEO4J_TYPE = re.compile(r"(?<=.):(int|long|float|double|boolean|byte|short|char|string|\w*date\w*|\w*time)$", re.I)

ID_NAMES = {"id", "node", "nodeid", "name", "vertex", "key", "account", "label"}
ROW_NUMBER_WORDS = {"", "#", "no", "nr", "row", "rowid", "index", "idx", "unnamed", "line", "step", "seq"}
_PERSON_WORDS = {"user", "customer", "client", "author", "person", "member", "friend", "actor", "employee", "account"}
_OBJECT_WORDS = {"product", "item", "movie", "merchant", "paper", "device", "card"}
_ENTITY_WORDS = _PERSON_WORDS | _OBJECT_WORDS | {"company"}
KEY_COLUMN_WORDS = _ENTITY_WORDS | {"node", "name", "id"}
_NODE_WORDS = _ENTITY_WORDS | {"node", "id", "vertex", "protein", "gene", "x"}
_KEY_SUFFIXES = {"id", "name", "no", "nr", "number", "key", "code"}
_MEASURE_WORDS = TIME_WORDS | AMOUNT_WORDS


class PairedNames(NamedTuple):
    """Two columns whose names differ by a known pair of words."""

    source: int
    target: int
    words: tuple[str, str]
    is_directional: bool
    """True for the likes of ``from`` and ``to``, and false for ``1`` and ``2``, which pair many other things."""
    is_literal: bool
    """True if the words are the complete names, and false if they are affixes, as in ``from_bank``."""


@lru_cache(maxsize=1024)
def split_column_name(name: str) -> tuple[str, ...]:
    """Split ``name`` into lower-case words, without any Neo4j type suffix.

    ``FromNodeId``, ``from_node_id`` and ``FROM NODE ID`` all have the same words.
    """
    id_match = _NEO4J_ID.fullmatch(name)
    return split_words(id_match[1] if id_match else _NEO4J_TYPE.sub("", name))


def parse_id_space(name: str) -> str | None:
    """Return the node type in a Neo4j ``name`` such as ``:START_ID(Person)``, or None."""
    id_match = _NEO4J_ID.fullmatch(name)
    return id_match[2] if id_match else None


def are_default_names(names: Sequence[str]) -> bool:
    """Return whether ``names`` are R's ``V1``, ``V2``... or ``X1``, ``X2``..."""
    return any(all(name == f"{letter}{number}" for number, name in enumerate(names, 1)) for letter in "VX")


def normalize_column_name(name: str) -> str:
    """Return ``name`` in lower case, without the separators between its words."""
    return "".join(split_column_name(name))


def find_paired_names(names: Sequence[str]) -> list[PairedNames]:
    """Return the pairs of column ``names`` that could be a source and a target, or [] if there are none.

    Only the first category with a match is returned: directional names (``from``, ``to``), symmetric names (``u``,
    ``v``), directional affixes (``from_bank``, ``to_bank``), then symmetric affixes (``gene1``, ``gene2``).
    """
    name_words = [split_column_name(name) for name in names]
    return (
        _find_literal_pairs(name_words, _LITERAL_PAIRS, is_directional=True)
        or _find_literal_pairs(name_words, _SYMMETRIC_LITERALS, is_directional=False)
        or _find_affixed_pairs(name_words, _DIRECTIONAL_PAIRS, is_directional=True)
        or _find_affixed_pairs(name_words, _SYMMETRIC_AFFIXES, is_directional=False)
    )


def _find_literal_pairs(
    name_words: list[tuple[str, ...]], word_pairs: list[tuple[str, str]], *, is_directional: bool
) -> list[PairedNames]:
    """Return a `PairedNames` for each of ``word_pairs`` whose two words are both complete column names.

    ``name_words`` has the words of each column name. Of duplicate names, the first is used. ``is_directional`` is
    copied to the results.
    """
    index_by_name = {"".join(name): index for index, name in reversed(list(enumerate(name_words)))}
    return [
        PairedNames(index_by_name[source], index_by_name[target], (source, target), is_directional, True)
        for source, target in word_pairs
        if source in index_by_name and target in index_by_name
    ]


def _find_affixed_pairs(
    name_words: list[tuple[str, ...]], word_pairs: list[tuple[str, str]], *, is_directional: bool
) -> list[PairedNames]:
    """Return the pairs of multi-word names in ``name_words`` that differ only by one of ``word_pairs``.

    Names of times or amounts, and series that continue with ``3``, are skipped. Only the pairs with the fewest words
    are kept, so that ``node1`` is preferred to ``node1_external_id``. ``is_directional`` is copied to the results.
    """
    pairs = []
    for index, name in enumerate(name_words):
        if len(name) < 2 or not _MEASURE_WORDS.isdisjoint(name):
            continue
        for source_word, target_word in word_pairs:
            partner_name = _replace_word(name, source_word, target_word) if source_word in name else None
            is_numbered_series = source_word == "1" and _replace_word(name, "1", "3") in name_words
            if partner_name in name_words and not is_numbered_series:
                partner_index = name_words.index(partner_name)
                pairs.append(PairedNames(index, partner_index, (source_word, target_word), is_directional, False))
    min_word_count = min((len(name_words[pair.source]) for pair in pairs), default=0)
    return [pair for pair in pairs if len(name_words[pair.source]) == min_word_count]


def _replace_word(name: tuple[str, ...], old_word: str, new_word: str) -> tuple[str, ...]:
    return tuple(new_word if word == old_word else word for word in name)


def find_entity_word(name: str) -> str | None:
    """Return the known entity word in ``name``, such as ``customer`` in ``customerId``, or None.

    Any other word in ``name`` must be a number or a key suffix such as ``id`` or ``name``.
    """
    stem = [word for word in split_column_name(name) if word not in _KEY_SUFFIXES and not word.isdecimal()]
    return stem[0] if len(stem) == 1 and stem[0] in _ENTITY_WORDS else None


def are_different_entity_types(first_name: str, second_name: str) -> bool:
    """Return whether one name refers to people and the other to objects, as ``user`` and ``movie`` do."""
    entity_words = {find_entity_word(first_name), find_entity_word(second_name)}
    return not entity_words.isdisjoint(_PERSON_WORDS) and not entity_words.isdisjoint(_OBJECT_WORDS)


def is_node_name(name: str) -> bool:
    """Return whether ``name`` has a word for nodes or entities, as ``from_account`` and ``gene1`` do."""
    return not _NODE_WORDS.isdisjoint(split_column_name(name))


def is_relation_name(name: str) -> bool:
    """Return whether ``name`` has at most two words, one of which is such as ``relation`` or ``interaction``."""
    return len(split_column_name(name)) < 3 and not _RELATION_WORDS.isdisjoint(split_column_name(name))


def is_measure_name(name: str) -> bool:
    """Return whether ``name`` has a word for times or amounts, and doesn't have the word ``id``."""
    return "id" not in split_column_name(name) and not _MEASURE_WORDS.isdisjoint(split_column_name(name))


def is_row_number_name(name: str) -> bool:
    """Return whether ``name`` is blank, or is one such as ``index`` or pandas's ``Unnamed: 0``."""
    name_words = set(split_column_name(name))
    return name_words != {"0"} and name_words - {"0"} <= ROW_NUMBER_WORDS


def is_known_name(name: str) -> bool:
    """Return whether ``name`` has only common column-name words, or has several words and ends in "id" or "name"."""
    known_words = ID_NAMES | ROW_NUMBER_WORDS | TIME_WORDS | AMOUNT_WORDS | KEY_COLUMN_WORDS | _ENDPOINT_WORDS
    name_words = split_column_name(name)
    if not name_words:
        return False
    has_key_suffix = len(name_words) > 1 and name_words[-1] in ("id", "name")
    return known_words.issuperset(name_words) or has_key_suffix


def is_known_header(names: Sequence[str]) -> bool:
    """Return whether the row ``names`` unambiguously names a source and a target column."""
    if not any(letter.isalpha() for name in names for letter in name):
        return False
    return any(pair.is_directional or is_node_name(names[pair.source]) for pair in find_paired_names(names))
