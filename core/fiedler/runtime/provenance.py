"""The record of how a result was made."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr


@dataclass(frozen=True)
class AlignedInput:
    """A data input that is already aligned with the node order, so that later runs can reuse it unchanged."""

    source: str
    value: Any = field(compare=False, repr=False)


class Derivation(BaseModel):
    """One step that derived a graph from another, or from rows: a method of `Graph`, or ``knn_graph``."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    arguments: dict[str, Any] = {}

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.name}({arguments})"


class Provenance(BaseModel):
    """How a result was made, in enough detail to repeat the run.

    Parameters
    ----------
    algorithm
        The algorithm's name.
    backend
        The backend of the implementation that ran.
    plugin
        The plugin's entry point, or the name it was registered under.
    distribution
        The installed package that holds the plugin.
    version
        That package's version.
    params
        Every parameter, defaults included.
    seed
        The random seed.
    reason
        Why the registry selected this implementation.
    view
        The view of the graph that the algorithm received; None for a generator.
    inputs
        Each data input's attribute, file name, ids or type.
    reading
        The options that its graph was read with.
    inferred
        What the reader inferred, such as the source and target columns.
    derivations
        The steps from the input to its graph, such as filters, a projection or knn_graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> provenance = fd.detect(fd.sample("karate"), resolution=2, seed=7).provenance
    >>> provenance.algorithm, provenance.backend, provenance.params["resolution"], provenance.seed
    ('leiden', 'native', 2.0, 7)
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    algorithm: str = Field(description="The algorithm's name.")
    backend: str = Field(description="The backend of the implementation that ran.")
    plugin: str = Field(description="The plugin's entry point, or the name it was registered under.")
    distribution: str | None = Field(description="The installed package that holds the plugin.")
    version: str | None = Field(description="That package's version.")
    params: dict[str, Any] = Field(description="Every parameter, defaults included.")
    seed: int = Field(description="The random seed.")
    reason: str = Field(description="Why the registry selected this implementation.")
    view: str | None = Field(description="The view of the graph that the algorithm received; None for a generator.")
    inputs: dict[str, str] = Field(default={}, description="Each data input's attribute, file name, ids or type.")
    reading: dict[str, str | int | float | bool | None] = Field(
        default={}, description="The options that its graph was read with."
    )
    inferred: dict[str, str | int | bool] = Field(
        default={}, description="What the reader inferred, such as the source and target columns."
    )
    derivations: tuple[Derivation, ...] = Field(
        default=(), description="The steps from the input to its graph, such as filters, a projection or knn_graph."
    )

    _aligned_inputs: dict[str, AlignedInput] = PrivateAttr(default_factory=dict)

    def attach_inputs(self, inputs: dict[str, AlignedInput]) -> "Provenance":
        """Store the aligned data ``inputs`` for `get_call_arguments`, in memory only, and return this record."""
        self._aligned_inputs = inputs
        return self

    def drop_inputs(self, names: Collection[str]) -> "Provenance":
        """Return a copy without the data inputs in ``names``, so that a rerun doesn't receive them."""
        inputs = {name: source for name, source in self.inputs.items() if name not in names}
        aligned_inputs = {name: value for name, value in self._aligned_inputs.items() if name in inputs}
        return self.model_copy(update={"inputs": inputs}).attach_inputs(aligned_inputs)

    def get_call_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments that rerun the detector on a graph with the same nodes in the same order."""
        return {"method": self.algorithm, "backend": self.backend, **self.params, **self._aligned_inputs}
