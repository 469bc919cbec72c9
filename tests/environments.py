"""Virtual environments that symlink their third-party libraries from the running one, so they need no network."""

import os
import subprocess
import sysconfig
import venv
from pathlib import Path

import fiedler
import fiedler_plugins

_COMMAND_TIMEOUT_SECONDS = 300


def unset_fiedler_variables(monkeypatch):
    """Unset the environment variables that configure fiedler."""
    for name in list(os.environ):
        if name.startswith("FIEDLER_") and name != "FIEDLER_TEST_DATA":
            monkeypatch.delenv(name)


class Environment:
    """A new virtual environment in ``directory``, which can import the fiedler under test if ``with_fiedler``."""

    def __init__(self, directory, *, with_fiedler):
        self.directory = directory
        venv.create(directory, symlinks=os.name != "nt")
        self.site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": directory}))
        self._scripts_directory = Path(sysconfig.get_path("scripts", "venv", {"base": directory}))

        link_directory = directory / "linked_packages"
        link_directory.mkdir()
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            is_third_party = "fiedler" not in path.name
            is_required_metadata = with_fiedler and path.suffix == ".dist-info"
            if is_third_party or is_required_metadata:
                (link_directory / path.name).symlink_to(path)

        import_paths = [link_directory]
        if with_fiedler:
            import_paths.extend({Path(package.__file__).parents[1] for package in (fiedler, fiedler_plugins)})
        (self.site_packages / "linked_packages.pth").write_text("\n".join(map(str, import_paths)))

    def install(self, *targets):
        """Install ``targets`` with pip, offline and without their dependencies."""
        self.run("python", "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", *targets)

    def run(self, program, *arguments, status=0):
        """Run ``program``, assert that it exits with ``status``, and return its standard output."""
        command = [self._scripts_directory / program, *map(str, arguments)]
        process = subprocess.run(
            command, cwd=self.directory, capture_output=True, text=True, timeout=_COMMAND_TIMEOUT_SECONDS
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process.stdout.strip()
