"""A fitted model, and its file: safetensors, with settings as JSON and a checksum in the metadata."""

import hashlib
import json
import os
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.atomic_write import open_atomic_writer
from fiedler.runtime.errors import FileError, InputError, UnsupportedError

FORMAT_VERSION = 1
_HEADER_LENGTH_BYTES = 8  # A safetensors file starts with the length of its JSON header.

Encoding: TypeAlias = dict[str, list[str] | None]
"""The columns of a table of features in order, each with its categories, or None if it holds numbers."""


class Model:
    """A fitted embedding model. ``fd.embed(graph, model=model)`` applies it to any graph.

    Attributes
    ----------
    algorithm : str
        The name of the embedder that applies it.
    encoding : object or None
        How the features were encoded, if they came as a table. Later tables are encoded the same way.

    Examples
    --------
    >>> import fiedler as fd
    >>> model = fd.embed(fd.sample("karate"), "gnn", dim=8).model
    >>> fd.embed(fd.sample("three_cliques"), model=model).vectors.shape
    (12, 8)
    """

    algorithm: ClassVar[str]
    encoding: Encoding | None = None

    def get_contents(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """Return the arrays and JSON-compatible settings from which the implementation's ``load_model`` rebuilds it.

        A subclass overrides this to support `save`. The base implementation raises `UnsupportedError`.
        """
        raise UnsupportedError(f"a {type(self).__name__} can't be saved")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to ``path``, in the format that `fiedler.load_model` reads."""
        from safetensors.numpy import save

        arrays, settings = self.get_contents()
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        try:
            config_json = json.dumps({"algorithm": self.algorithm, "settings": settings, "encoding": self.encoding})
        except TypeError as error:
            raise InputError(f"the model can't be saved: {error}; use text or numbers as classes") from None
        checksum = _compute_checksum(config_json, arrays)
        data = save(arrays, {"fiedler_format": str(FORMAT_VERSION), "about": config_json, "sha256": checksum})
        with open_atomic_writer(path) as file:
            file.write(data)


class StoredModel(NamedTuple):
    """The contents of a model file."""

    algorithm: str
    settings: dict[str, Any]
    encoding: Encoding | None
    arrays: dict[str, Array]


def parse_model_file(name: str, data: bytes) -> StoredModel:
    """Parse the model file ``data``. ``name`` identifies the file in error messages.

    Raise `FileError` if it is truncated, is not a fiedler model, has another format version, or fails its checksum.
    """
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        arrays = load(data)
    except (SafetensorError, KeyError, TypeError) as error:
        raise FileError(f"{name}: this is not a complete safetensors file; it may be truncated ({error})") from None
    header_length = int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    header = json.loads(data[_HEADER_LENGTH_BYTES : _HEADER_LENGTH_BYTES + header_length])
    metadata = header.get("__metadata__") or {}
    if "fiedler_format" not in metadata:
        raise FileError(f"{name}: this safetensors file is not a fiedler model")
    if metadata["fiedler_format"] != str(FORMAT_VERSION):
        raise FileError(
            f"{name}: it has format {metadata['fiedler_format']}, and this fiedler reads {FORMAT_VERSION}; upgrade"
        )
    if metadata.get("sha256") != _compute_checksum(metadata.get("about", ""), arrays):
        raise FileError(f"{name}: its contents don't match their checksum; it is damaged, or was edited")
    config = json.loads(metadata["about"])
    return StoredModel(config["algorithm"], config["settings"], config["encoding"], arrays)


def _compute_checksum(config_json: str, arrays: dict[str, Array]) -> str:
    """Return the SHA-256 hex digest of ``config_json`` and of each array's name, dtype, shape and bytes."""
    digest = hashlib.sha256(config_json.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
