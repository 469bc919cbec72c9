"""The pluggy hook specifications. Each takes no arguments and returns records, among which the registry selects."""

from collections.abc import Iterable

import pluggy

from fiedler.contract.backend import Backend
from fiedler.contract.format import Format
from fiedler.contract.implementation import Implementation

CONTRACT_VERSION = 1
"""A plugin whose ``fiedler_contract`` is higher is not loaded."""

hookspec = pluggy.HookspecMarker("fiedler")
hookimpl = pluggy.HookimplMarker("fiedler")


@hookspec
def fiedler_detectors() -> Iterable[Implementation]:
    """Return implementations of `Detector` algorithms."""
    return ()


@hookspec
def fiedler_generators() -> Iterable[Implementation]:
    """Return implementations of `Generator` algorithms."""
    return ()


@hookspec
def fiedler_embedders() -> Iterable[Implementation]:
    """Return implementations of `Embedder` algorithms."""
    return ()


@hookspec
def fiedler_scores() -> Iterable[Implementation]:
    """Return implementations of `Score` algorithms."""
    return ()


@hookspec
def fiedler_centralities() -> Iterable[Implementation]:
    """Return implementations of `Centrality` algorithms."""
    return ()


@hookspec
def fiedler_backends() -> Iterable[Backend]:
    """Return graph types, each with its conversions to and from `Graph`."""
    return ()


@hookspec
def fiedler_formats() -> Iterable[Format]:
    """Return file formats, each with a reader, a writer or both."""
    return ()
