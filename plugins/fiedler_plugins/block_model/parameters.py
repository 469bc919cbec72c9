"""The parameters that the block model's detector and score share."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

Structure = Annotated[
    Literal["general", "assortative"],
    Field(description="Any pattern of edges between the blocks, or only denser edges within blocks than between them."),
]
DegreeCorrection = Annotated[bool, Field(description="Allow the nodes of one block to differ in degree.")]
WeightModelName = Annotated[
    Literal["auto", "count", "geometric", "lognormal", "normal"],
    Field(
        description="With count, an integer weight is a number of parallel edges. With geometric (positive integers), "
        "lognormal (positive) or normal (any sign), weights have a distribution for each pair of blocks. With auto, "
        "the model with the shortest description is used."
    ),
]


@model_validator(mode="after")
def validate_nesting(params: Any) -> Any:
    """Reject ``nested=True`` with an assortative ``structure``."""
    if params.nested and params.structure != "general":
        raise ValueError('a nested model has structure="general"')
    return params
