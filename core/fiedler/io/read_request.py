"""The options of one read: the caller's explicit options override those that an earlier result recorded."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from fiedler.contract.format import UNIVERSAL_OPTIONS, Format, ReadOptions
from fiedler.graph.graph import Graph
from fiedler.graph.origin import ColumnMapping, Origin, Recipe
from fiedler.graph.weights import AUTO
from fiedler.runtime.paths import get_recorded_inputs


@dataclass(frozen=True)
class ReadRequest:
    """The explicit and the recorded options of a read."""

    explicit_options: Mapping[str, Any]
    """The caller's options, each of which must apply to the input."""
    recorded: Recipe = field(default_factory=Recipe)
    """An earlier read, whose options are used where they apply."""

    def get_option(self, name: str) -> Any:
        """Return the explicit value of the option ``name``, or else its recorded value, or else None."""
        return self.explicit_options.get(name, self.recorded.options.get(name))

    def remove_options(self, names: Collection[str]) -> "ReadRequest":
        """Return this request without the explicit options ``names``."""
        remaining_options = {name: value for name, value in self.explicit_options.items() if name not in names}
        return replace(self, explicit_options=remaining_options)

    def resolve_options(self, supported_names: Collection[str], input_description: str) -> ReadOptions:
        """Return the explicit options merged over the recorded ones that are universal or in ``supported_names``.

        Raises an error about ``input_description`` if an explicit option is unsupported.
        """
        applicable_names = {*supported_names, *UNIVERSAL_OPTIONS}
        recorded_options = {name: value for name, value in self.recorded.options.items() if name in applicable_names}
        options = ReadOptions(**{**recorded_options, **self.explicit_options})
        options.require_only(supported_names, input_description)
        return options.with_recorded(self.recorded.inferred) if self.recorded.inferred else options

    def resolve_format_options(self, file_format: Format, plugin_option_names: Collection[str]) -> list[BaseModel]:
        """Return the validated options that ``file_format`` declares, as the arguments of its reader.

        ``plugin_option_names`` are the custom options of all formats. Explicit options with those names override the
        recorded ones.
        """
        recorded = {
            name: value for name, value in self.recorded.options.items() if name in file_format.custom_option_names
        }
        explicit = {name: value for name, value in self.explicit_options.items() if name in plugin_option_names}
        return file_format.make_option_arguments(recorded | explicit)


def list_set_options(options: ReadOptions) -> dict[str, Any]:
    """Return the ``options`` that differ from their defaults."""
    values = {name: getattr(options, name) for name in ReadOptions.model_fields}
    return {name: value for name, value in values.items() if value is not (AUTO if name == "weight" else None)}


def make_origin(options: Mapping[str, Any], mapping: ColumnMapping | None, **inferred: Any) -> Origin:
    """Return the origin of a graph that the running call has just read with ``options``.

    Its inferred values are ``inferred`` and the choices in ``mapping``, except those that are None or in ``options``.
    """
    if mapping is not None:
        inferred |= {"source": mapping.source, "target": mapping.target, "weight": mapping.weight}
        inferred["decimal"] = mapping.decimal
        if not mapping.has_header:
            inferred["header"] = False
        lacks_weight_column = mapping.source is not None and mapping.weight is None
        if lacks_weight_column and "weight" not in options:
            inferred["weighted"] = False
    inferred = {name: value for name, value in inferred.items() if value is not None and name not in options}
    return Origin(Recipe(options, inferred), mapping, get_recorded_inputs(), has_input=True)


def record_read(graph: Graph, options: Mapping[str, Any], **inferred: Any) -> Graph:
    """Return ``graph``, which was just read with ``options``, with its origin and a note on the unused columns."""
    mapping = graph.origin.mapping
    has_edge_table = graph.stored_edge_table is not None
    if has_edge_table and mapping is not None and mapping.unused:
        graph = graph.with_notes(mapping.list_notes())
    return graph.with_origin(make_origin(options, mapping, **inferred))
