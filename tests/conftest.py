import pytest
from hypothesis import HealthCheck, settings

from tests.environments import Environment, unset_fiedler_variables

# Every run tries the same examples. There is no deadline, because the first example may compile kernels.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    unset_fiedler_variables(monkeypatch)


@pytest.fixture
def saved(tmp_path):
    """Return a function that writes text or bytes to a temporary file, without newline translation."""

    def write_file(content, name="edges.csv"):
        path = tmp_path / name
        if isinstance(content, str):
            content = content.encode()
        path.write_bytes(content)
        return path

    return write_file


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Return a function that runs the CLI in-process in ``tmp_path`` and returns ``(status, stdout, stderr)``."""
    from fiedler.cli import main

    monkeypatch.chdir(tmp_path)

    def run_cli(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return exit_info.value.code, *capsys.readouterr()

    return run_cli


@pytest.fixture
def environment(tmp_path):
    """Return a new virtual environment that can import the fiedler under test."""
    return Environment(tmp_path / "environment", with_fiedler=True)


@pytest.fixture
def bare_environment(tmp_path):
    """Return a new virtual environment without fiedler."""
    return Environment(tmp_path / "environment", with_fiedler=False)
