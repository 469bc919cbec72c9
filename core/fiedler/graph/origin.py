"""Where a graph came from: the files, the read options and the derivations, so that a result can repeat them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from fiedler.runtime.errors import format_items
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.provenance import Derivation, Provenance


@dataclass(frozen=True)
class ColumnMapping:
    """The columns that a reader used. A column of a table without a header is its number, from 1."""

    source: str | int | None = None
    """None for a format whose endpoints are not columns."""
    target: str | int | None = None
    weight: str | int | None = None
    unused: tuple[str, ...] = ()
    decimal: str | None = None
    """The decimal mark of the weights, if their text showed it."""
    has_header: bool = True

    def list_notes(self) -> list[Note]:
        """Return the note that names the unused columns, if there are any."""
        return make_count_notes(
            "unused", len(self.unused), "column", "unused", examples=format_items(self.unused, max_count=20)
        )

    def with_weight(self, weight: str | None) -> Self:
        """Return the mapping with ``weight`` as its weight column. A previous named weight column becomes `unused`."""
        previous_weight = [self.weight] if isinstance(self.weight, str) else []
        unused = tuple(name for name in (*self.unused, *previous_weight) if name != weight)
        return replace(self, weight=weight, unused=unused)

    def __str__(self) -> str:
        endpoints = "" if self.source is None else f"source={self.source!r}, target={self.target!r}, "
        return f"{endpoints}weight={self.weight!r}"


@dataclass(frozen=True)
class Recipe:
    """The steps that make a graph from an input. They hold no path and no data, so a stored result can keep them."""

    options: Mapping[str, Any] = field(default_factory=dict)
    """The read options that the caller gave."""
    inferred: Mapping[str, Any] = field(default_factory=dict)
    """What the reader inferred. It is evidence for the next input that has the same columns."""
    derivations: tuple[Derivation, ...] = ()

    @classmethod
    def from_provenance(cls, provenance: Provenance | None) -> Self:
        """Return the recipe that ``provenance`` records, or an empty one for None."""
        if provenance is None:
            return cls()
        return cls(provenance.reading, provenance.inferred, provenance.derivations)

    def to_provenance_fields(self) -> dict[str, Any]:
        """Return the recipe as keyword arguments of `Provenance`."""
        return {"reading": dict(self.options), "inferred": dict(self.inferred), "derivations": self.derivations}


@dataclass(frozen=True)
class Origin:
    """How a graph was made."""

    recipe: Recipe = field(default_factory=Recipe)
    mapping: ColumnMapping | None = None
    """None unless the graph was read from a file or a table."""
    input_paths: frozenset[Path] = frozenset()
    """The files and directories that it was read from, which no output may overwrite. They are never stored."""
    has_input: bool = False
    """Whether it was read or converted, so that its recipe may be applied to another input."""

    def derive(self, name: str, /, **arguments: Any) -> Self:
        """Return a copy with the derivation ``name`` and its ``arguments`` appended to the recipe."""
        derivations = (*self.recipe.derivations, Derivation(name=name, arguments=arguments))
        return replace(self, recipe=replace(self.recipe, derivations=derivations))


UNKNOWN_ORIGIN = Origin()
"""The origin of a graph that was built from arrays, such as those that algorithms get."""
