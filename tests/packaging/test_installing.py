"""Install fiedler and plugins with pip into a new virtual environment."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

PLUGIN_SOURCE = '''
import fiedler as fd

class DegreeBands(fd.Detector):
    """Group nodes whose degrees fall in the same band."""
    name = "degree_bands"
    uses_weights = False
    width: int = 2

def run(graph, params, context):
    return [degree // params.width for _, degree in graph.degree]

@fd.hookimpl
def fiedler_detectors():
    return [fd.Implementation(DegreeBands, run, backend="networkx")]
'''


def test_installed_plugin_runs_when_another_plugin_fails_to_import(environment, tmp_path):
    for name, source in (("bands", PLUGIN_SOURCE), ("a_broken", "import missing_dependency")):
        project_directory = tmp_path / name
        project_directory.mkdir()
        (project_directory / f"{name}.py").write_text(source)
        (project_directory / "pyproject.toml").write_text(
            f'[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
            f'[project]\nname = "{name}"\nversion = "1.0"\n[project.entry-points.fiedler]\n{name} = "{name}"\n'
            f'[tool.hatch.build.targets.wheel]\ninclude = ["{name}.py"]\n'
        )
    environment.install(tmp_path / "bands", tmp_path / "a_broken")

    code = "import fiedler as fd; print(fd.detect(fd.sample('three_cliques'), 'degree_bands').sizes.tolist())"
    assert environment.run("python", "-c", code) == "[6, 6]"
    output = environment.run(
        "python", "-m", "fiedler", "detect", "karate", "--method", "degree_bands", "--width", 10, "--json"
    )
    result = json.loads(output)
    assert result["n_communities"] == 2
    assert result["provenance"]["params"] == {"width": 10}
    listing = environment.run("python", "-m", "fiedler", "plugins")
    assert "degree_bands" in listing
    assert "Not loaded: plugin 'a_broken' (a_broken 1.0): ModuleNotFoundError" in listing


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_cli_generates_detects_and_embeds_without_checkout(bare_environment, tmp_path, source):
    source_copy = tmp_path / "copy"
    for directory_name in ("core", "plugins"):
        shutil.copytree(
            ROOT / directory_name, source_copy / directory_name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file_name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file_name, source_copy)
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel"],
            cwd=source_copy,
            check=True,
            capture_output=True,
        )
        bare_environment.install(*(source_copy / "dist").glob("*.whl"))
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        for git_arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            subprocess.run([*git, *git_arguments], cwd=source_copy, check=True, capture_output=True)
        bare_environment.install(f"git+{source_copy.as_uri()}")
    shutil.rmtree(source_copy)

    run = bare_environment.run
    site_packages = bare_environment.site_packages
    assert run("python", "-c", "import fiedler; print(fiedler.__file__)").startswith(str(site_packages))
    assert {path.parent.name for path in site_packages.glob("*/py.typed")} == {"fiedler", "fiedler_plugins"}
    run("fiedler", "generate", "small_world", "--n", 60, "--k", 6, "--p", 0, "-o", "ring.csv")
    assert json.loads(run("fiedler", "detect", "ring.csv", "--json"))["modularity"] > 0.6
    assert len(run("fiedler", "embed", "ring.csv", "--method", "gnn").splitlines()) == 61
