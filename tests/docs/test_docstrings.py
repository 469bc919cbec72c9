import doctest
import inspect
import re

import pytest

import fiedler as fd
from fiedler.integrations import sklearn

PUBLIC_OBJECTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (fd, fd.plot, fd.testing, fd.kit, sklearn)
    for name in module.__all__
}
FUNCTIONS = {name: obj for name, obj in PUBLIC_OBJECTS.items() if inspect.isfunction(obj)}
CLASSES = {
    name: obj for name, obj in PUBLIC_OBJECTS.items() if inspect.isclass(obj) and obj.__module__.startswith("fiedler")
}
NON_RAISING_FUNCTIONS = {"fiedler.kit.block_rng", "fiedler.kit.jit"}


def parse_sections(obj):
    """Return the text under each numpydoc heading in the docstring of ``obj``."""
    _, *headings_and_bodies = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(obj.__doc__ or ""), flags=re.M)
    return dict(zip(headings_and_bodies[::2], headings_and_bodies[1::2], strict=True))


def parse_parameter_names(parameters):
    """Return the sorted names in unindented lines such as ``weight, seed``, ``runs : int`` and ``**params``."""
    entries = re.findall(r"^[^\s:][^:\n]*", parameters, re.M)
    return sorted(name.strip(" *") for entry in entries for name in entry.split(","))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_docstring_has_parameters_returns_and_raises(name):
    docstring_sections = parse_sections(FUNCTIONS[name])
    signature = inspect.signature(FUNCTIONS[name])
    assert parse_parameter_names(docstring_sections.get("Parameters", "")) == sorted(signature.parameters)
    assert signature.return_annotation is None or docstring_sections.keys() & {"Returns", "Yields"}
    assert "Raises" in docstring_sections or name in NON_RAISING_FUNCTIONS


@pytest.mark.parametrize("name", [name for name, obj in CLASSES.items() if "Parameters" in parse_sections(obj)])
def test_class_docstring_lists_exactly_its_parameters(name):
    parameters = getattr(CLASSES[name], "model_fields", None) or inspect.signature(CLASSES[name]).parameters
    assert parse_parameter_names(parse_sections(CLASSES[name])["Parameters"]) == sorted(parameters)


@pytest.mark.parametrize("name", [*FUNCTIONS, *CLASSES])
def test_public_docstring_has_example(name):
    assert doctest.DocTestParser().get_examples(parse_sections(PUBLIC_OBJECTS[name]).get("Examples", ""))


@pytest.mark.parametrize("obj", [fd.embed, fd.plot.network, sklearn.NodeEmbedder])
def test_docstring_repeats_shared_parameter_description(obj):
    entry = re.search(r"^registry : .*(?:\n    .*)+", inspect.getdoc(fd.detect), re.M)[0]
    assert entry in inspect.getdoc(obj)


@pytest.mark.parametrize("model", [fd.Config, fd.Limits, fd.ReadOptions])
def test_model_docstring_includes_field_descriptions(model):
    docstring = " ".join(model.__doc__.split())
    assert [name for name, field in model.model_fields.items() if field.description not in docstring] == []
