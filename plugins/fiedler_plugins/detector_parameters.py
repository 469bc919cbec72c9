"""Parameters and data inputs that several detectors share."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

import fiedler as fd

UPDATE_INPUTS: dict[str, Literal["partition", "nodes"]] = {"initial": "partition", "changed": "nodes"}
MODULARITY_INPUTS: dict[str, Literal["partition", "nodes", "layers"]] = {**UPDATE_INPUTS, "layers": "layers"}
PerComponent = Annotated[
    bool, Field(description="Treat each connected component as a separate graph, with its own total weight.")
]
CutCount = Annotated[
    int | None,
    Field(ge=1, description="Cut the hierarchy at this many communities, instead of at the highest modularity."),
]


def decline_non_defaults(*names: str) -> Callable[[fd.Detector], str | None]:
    """Return a ``declines`` callback for a backend that supports only the defaults of the parameters ``names``.

    The callback returns a message for the first of them with a non-default value, or None if there is none.
    """

    def get_decline_reason(params: fd.Detector) -> str | None:
        for name in names:
            value = getattr(params, name)
            if value != type(params).model_fields[name].default:
                return f"{name}={value!r} is native only"
        return None

    return get_decline_reason
