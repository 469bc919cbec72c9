"""Write result tables as numpy ``.npz`` archives."""

import re
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from fiedler.contract.format import Format
from fiedler.runtime.arrays import Array


def _write_arrays(columns: Mapping[str, Array], file: IO[bytes], metadata: object) -> None:
    """Write ``columns`` as ``.npz``, with the ``dim_N`` columns stacked as ``vectors`` and ``node`` renamed ``nodes``.

    Objects become strings to avoid pickling. ``metadata`` is ignored.
    """
    dimension_names = [name for name in columns if re.fullmatch(r"dim_\d+", name)]
    arrays: dict[str, Any] = (
        {"vectors": np.column_stack([columns[name] for name in dimension_names])} if dimension_names else {}
    )
    for name, column in columns.items():
        if name not in dimension_names:
            values = np.array(list(map(str, column))) if column.dtype == object else column
            arrays["nodes" if name == "node" else name] = values
    np.savez(file, **arrays)


FORMAT = Format("npz", extensions=[".npz"], write_table=_write_arrays)
