"""``fiedler new-plugin``."""

import keyword
import re
import shlex
from pathlib import Path

import click

import fiedler as fd
from fiedler.cli.plugin_templates import ALGORITHM_TEMPLATES, IMPLEMENTATION_ARGUMENTS
from fiedler.cli.session import get_registry, print_status
from fiedler.contract.kinds import KINDS
from fiedler.runtime.errors import FileError, InputError, format_os_error

_FILE_TEMPLATES = {
    "{module}.py": '''"""A fiedler {kind}."""

import fiedler as fd
from pydantic import Field

fiedler_contract = {contract}


{algorithm}

@fd.hookimpl
def {hook}():
    return [fd.Implementation({class_name}, run_{name}{implementation_arguments})]
''',
    "tests/test_{name}.py": """import pytest
from fiedler.testing import checks


@pytest.mark.parametrize("check", checks("{name}"), ids=str)
def test_{name}_passes_conformance_check(check):
    check()
""",
    "pyproject.toml": """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{distribution}"
version = "0.1.0"
requires-python = ">=3.11"
# fiedler is not on a package index. Install it first, or list it here by its git URL.
dependencies = []

[project.entry-points.fiedler]
{name} = "{module}"

[tool.hatch.build.targets.wheel]
include = ["{module}.py"]
""",
    "README.md": """# {distribution}

The {kind} `{name}` for fiedler. In an environment that has fiedler and pytest:

    pip install -e .
    fiedler plugins --check {name}
    pytest
""",
}


@click.command("new-plugin")
@click.argument("name")
@click.option("--kind", type=click.Choice(list(KINDS)), default="detector", show_default=True)
@click.option("-o", "--output", metavar="DIRECTORY", help="The output directory; by default, a new one called NAME.")
def new_plugin(name: str, kind: str, output: str | None) -> None:
    """Write a small package with an algorithm called NAME, ready to install and test."""
    directory = Path(output or name)
    name = name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        raise InputError(f"{name!r} should be lower-case letters, digits and underscores, starting with a letter")
    if name in get_registry().algorithms(kind):
        raise InputError(f"there is a {kind} called {name!r} already; choose another name")
    class_name = name.title().replace("_", "")
    if keyword.iskeyword(class_name) or class_name == "Field":  # The generated module imports pydantic's Field.
        class_name += kind.title()
    fields = {
        "name": name,
        "kind": kind,
        "module": f"fiedler_{name}_plugin",
        "implementation_arguments": IMPLEMENTATION_ARGUMENTS[kind],
        "hook": KINDS[kind].hook.__name__,
        "class_name": class_name,
        "contract": str(fd.CONTRACT_VERSION),
        "distribution": f"fiedler-{name.replace('_', '-')}",
    }
    fields["algorithm"] = ALGORITHM_TEMPLATES[kind].format(**fields)
    try:
        if directory.exists() and any(directory.iterdir()):
            raise InputError(f"{directory} has files in it already; choose another directory with -o")
        (directory / "tests").mkdir(parents=True)
        for path, template in _FILE_TEMPLATES.items():
            (directory / path.format(**fields)).write_text(template.format(**fields), encoding="utf-8")
    except OSError as error:
        raise FileError(f"can't write {directory}: {format_os_error(error)}") from None
    install_command = f"pip install -e {shlex.quote(str(directory.resolve()))}"
    print_status(f"wrote {directory}; next: {install_command} && fiedler plugins --check {name}")
