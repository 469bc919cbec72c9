"""Sets of node ids in numpy or Arrow arrays. A worker holds them as Python objects for only one file split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.io.tables.arrow import encode_dictionary, to_arrow_numbers, to_numpy_numbers
from fiedler.runtime.arrays import Array, sort_unique, to_object_array
from fiedler.runtime.errors import InputError


@dataclass(frozen=True)
class IdSet:
    """Distinct node ids."""

    values: Any
    """An int64 array; or Arrow strings, which may all be integers that overflow int64."""
    are_integers: bool

    @classmethod
    def from_array(cls, ids: Array) -> "IdSet":
        """Wrap ``ids``, which must be distinct. Raise `InputError` for an object that is not an integer or a string."""
        import pyarrow as pa

        if ids.dtype != object:
            return cls(ids, are_integers=True)
        id_types = set(map(type, ids))
        if not id_types <= {int, str}:
            invalid_id = next(node for node in ids if type(node) not in (int, str))
            raise InputError(
                f"the ids of a distributed graph must be integers or text, and {invalid_id!r:.60} is neither"
            )
        return cls(pa.array(list(map(str, ids)), pa.large_string()), are_integers=str not in id_types)

    def to_strings(self) -> Any:
        """Return the ids as an Arrow array of strings."""
        import pyarrow as pa

        if isinstance(self.values, np.ndarray):
            return to_arrow_numbers(self.values).cast(pa.large_string())
        return self.values

    def to_sorted(self) -> "IdSet":
        """Return the ids in the order that `factorize` uses. An int64 array is sorted already."""
        if isinstance(self.values, np.ndarray):
            return self
        if self.are_integers:
            return IdSet.from_array(to_object_array(sorted(map(int, self.values.to_pylist()))))
        return IdSet(self.values.sort(), are_integers=False)

    def to_nodes(self) -> Nodes:
        """Return the ids, which must be sorted, as the nodes of a graph."""
        if isinstance(self.values, np.ndarray):
            return Nodes(np.array(self.values), has_explicit_order=False)
        texts = self.values.to_pylist()
        ids = to_id_array(list(map(int, texts))) if self.are_integers else to_object_array(texts)
        return Nodes(ids, has_explicit_order=False)

    def find_indices(self, subsets: Sequence["IdSet"]) -> list[Array]:
        """Return, for each of ``subsets``, the indices of its ids in this set, which must be sorted."""
        import pyarrow.compute as pc

        if isinstance(self.values, np.ndarray):
            return [self.values.searchsorted(subset.values).astype(np.uint32) for subset in subsets]
        dictionary, codes = encode_dictionary(*(subset.to_strings() for subset in subsets))
        absent_code = len(dictionary)  # For the ids that are in no subset.
        code_by_index = to_numpy_numbers(pc.index_in(self.values, dictionary).fill_null(absent_code), np.int32)
        index_by_code = np.empty(absent_code + 1, np.uint32)
        index_by_code[code_by_index] = np.arange(len(code_by_index))
        boundaries = np.cumsum([len(subset.values) for subset in subsets[:-1]], dtype=int)
        return np.split(index_by_code[codes], boundaries)

    def __sizeof__(self) -> int:
        return int(self.values.nbytes)


def merge_id_sets(id_sets: Sequence[IdSet]) -> IdSet:
    """Return the union of ``id_sets``. A mixture of integers and text becomes text, as it would in one file."""
    if all(isinstance(id_set.values, np.ndarray) for id_set in id_sets):
        arrays = [np.zeros(0, np.int64), *(id_set.values for id_set in id_sets)]
        return IdSet(sort_unique(np.concatenate(arrays)), are_integers=True)
    dictionary, _ = encode_dictionary(*(id_set.to_strings() for id_set in id_sets))
    return IdSet(dictionary, are_integers=all(id_set.are_integers for id_set in id_sets))
