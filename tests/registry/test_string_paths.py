"""A `Registry` never opens a string as a path, since the string may come from a request."""

import pickle

import pytest

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES, make_plugin

CALLS = {
    "graph": lambda registry, get_path: registry.detect(get_path("edges")),
    "initial": lambda registry, get_path: registry.detect(BRIDGED_TRIANGLE_EDGES, initial=get_path("labels")),
    "features": lambda registry, get_path: registry.embed(BRIDGED_TRIANGLE_EDGES, features=get_path("labels")),
    "embedded graph": lambda registry, get_path: registry.embed(get_path("edges")),
    "fitted graph": lambda registry, get_path: registry.fit(get_path("edges"), "erdos_renyi"),
    "explained graph": lambda registry, get_path: registry.explain(get_path("edges")),
    "rewired graph": lambda registry, get_path: registry.generate("configuration", graph=get_path("edges")),
    "node table": lambda registry, get_path: registry.as_graph(BRIDGED_TRIANGLE_EDGES, nodes=get_path("labels")),
    "written graph": lambda registry, get_path: [registry.save(get_path("edges"), f"{get_path('labels')}.graphml")],
}


@pytest.fixture
def files(saved):
    return {
        "edges": saved("".join(f"{u},{v}\n" for u, v in BRIDGED_TRIANGLE_EDGES)),
        "labels": saved("id,group\n" + "".join(f"{node},{node // 3}\n" for node in range(6)), "labels.csv"),
    }


def copy_by_pickle(registry):
    return pickle.loads(pickle.dumps(registry))


@pytest.mark.parametrize("case", CALLS)
def test_registry_opens_path_object(case, files):
    assert CALLS[case](fd.Registry(), files.get)


@pytest.mark.parametrize("case", CALLS)
def test_registry_rejects_string_path(case, files):
    registry = fd.Registry()
    registry.trusting()  # Creating the view must not change the original.
    for strict_registry in (registry, copy_by_pickle(registry)):
        with pytest.raises(fd.InputError, match=r"opens only a pathlib\.Path"):
            CALLS[case](strict_registry, lambda name: str(files[name]))


@pytest.mark.parametrize("case", CALLS)
def test_trusting_opens_string_path_after_pickling(case, files):
    assert CALLS[case](copy_by_pickle(fd.Registry().trusting()), lambda name: str(files[name]))


def test_trusting_shares_plugins_registered_later():
    class First(fd.Detector):
        name = "first"

    class Second(fd.Detector):
        name = "second"

    registry = fd.Registry()
    view = registry.trusting()
    registry.register(make_plugin(detectors=[fd.Implementation(First, lambda *_: TRIANGLE_COMMUNITIES)]))
    view.register(make_plugin(detectors=[fd.Implementation(Second, lambda *_: TRIANGLE_COMMUNITIES)]))
    assert view.detect(BRIDGED_TRIANGLE_EDGES, "first").communities == TRIANGLE_COMMUNITIES
    assert registry.detect(BRIDGED_TRIANGLE_EDGES, "second").communities == TRIANGLE_COMMUNITIES


def test_registry_accepts_strings_in_read_and_as_attribute_names(files):
    registry = fd.Registry()
    graph = registry.read(str(files["edges"]), nodes=str(files["labels"]))
    assert registry.detect(graph, initial="group").communities == TRIANGLE_COMMUNITIES


def test_module_functions_open_string_paths(files):
    edge_path = str(files["edges"])
    label_path = str(files["labels"])
    assert fd.detect(edge_path, initial=label_path).communities == TRIANGLE_COMMUNITIES
    assert (
        fd.consensus(edge_path, initial=label_path, runs=2, registry=fd.Registry()).communities == TRIANGLE_COMMUNITIES
    )
