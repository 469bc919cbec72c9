"""Check the dependencies in pyproject.toml against the source's imports and each platform's wheels."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# These are imported only to convert their own objects, or behind an extra.
OPTIONAL_MODULES = {"anndata", "pandas", "pytest", "torch", "torch_geometric"}


def list_imported_modules():
    """Return the top-level name of every module that the source imports."""
    modules = set()
    for path in [*ROOT.glob("core/**/*.py"), *ROOT.glob("plugins/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules}


def test_pyproject_declares_every_imported_library():
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    distributions = {"faiss": ["faiss-cpu"]} | packages_distributions()
    libraries = list_imported_modules() - sys.stdlib_module_names - {"fiedler", "fiedler_plugins"} - OPTIONAL_MODULES
    undeclared = [name for name in libraries if declared.isdisjoint(map(canonicalize_name, distributions[name]))]
    assert undeclared == []


@pytest.mark.parametrize("name", ["faiss-cpu", "torch"])
@pytest.mark.parametrize(
    ("platform", "machine", "version", "expected"),
    [
        ("linux", "x86_64", "#52~22.04.1-Ubuntu SMP", True),
        ("win32", "AMD64", "10.0.22631", True),
        ("darwin", "arm64", "Darwin Kernel Version 23.6.0: Mon Jul 29 21:14:30 PDT 2024", True),
        ("darwin", "arm64", "Darwin Kernel Version 22.6.0: Wed Jul  5 22:22:05 PDT 2023", False),
        ("darwin", "x86_64", "Darwin Kernel Version 23.6.0: Mon Jul 29 21:13:00 PDT 2024", False),
    ],
)
def test_pyproject_requires_library_only_on_platforms_with_wheels(name, platform, machine, version, expected):
    requirements = map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"])
    marker = next(requirement.marker for requirement in requirements if requirement.name == name)
    environment = {"sys_platform": platform, "platform_machine": machine, "platform_version": version}
    assert marker.evaluate(environment) == expected
