"""Validate that labels are class labels, before training on them."""

from typing import Any, Literal, TypeAlias

import numpy as np

import fiedler as fd

MinusOne: TypeAlias = Literal["unknown", "class"]

# More distinct numbers than this suggest a continuous variable.
_MAX_TYPICAL_CLASS_COUNT = 20


def validate_class_labels(labels: fd.Labels, minus_one: MinusOne | None, n_nodes: int, input_name: str) -> fd.Labels:
    """Return ``labels``, without the nodes labelled -1 if ``minus_one`` is "unknown".

    Raise an error that names ``input_name`` if the labels look continuous, or if the meaning of -1 is ambiguous.
    """
    is_minus_one = np.array([value in (-1, "-1") for value in labels.values.tolist()], bool)
    if minus_one == "unknown":
        labels = fd.Labels(labels.nodes[~is_minus_one], labels.values[~is_minus_one])
    distinct_values = set(labels.values.tolist())
    if _is_continuous(distinct_values, len(labels.nodes), n_nodes):
        raise fd.InputError(
            f"gnn: {input_name}= has {len(distinct_values):,} different numbers for {len(labels.nodes):,} nodes, so it "
            "looks like a measurement, and gnn learns classes; bin the numbers, or name each class with text"
        )
    is_ambiguous = is_minus_one.any() and distinct_values != {-1, 1}
    if minus_one is None and is_ambiguous:
        raise fd.InputError(
            f"gnn: {is_minus_one.sum():,} of {input_name}= are -1, which scikit-learn uses for no label; specify its "
            'meaning with minus_one="unknown" or "class" (--minus-one)'
        )
    return labels


def _is_continuous(distinct_values: set[Any], label_count: int, n_nodes: int) -> bool:
    """Return whether ``distinct_values`` are all numbers, and too many to be classes.

    Integers must exceed both `_MAX_TYPICAL_CLASS_COUNT` and half of ``n_nodes`` in number. If any value is fractional,
    it is enough to exceed either that constant, or both 2 and half of ``label_count``.
    """
    if not all(isinstance(value, int | float) for value in distinct_values):
        return False
    distinct_count = len(distinct_values)
    has_many_values = distinct_count > _MAX_TYPICAL_CLASS_COUNT
    if any(value % 1 for value in distinct_values):
        is_mostly_unique = 2 * distinct_count > max(label_count, 4)
        return has_many_values or is_mostly_unique
    return has_many_values and 2 * distinct_count > n_nodes
