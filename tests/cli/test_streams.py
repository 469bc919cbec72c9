"""The CLI under shell redirections and signals."""

import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")
FIEDLER_COMMAND = [sys.executable, "-m", "fiedler"]


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_detect_appends_to_stream_named_by_path(name, tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([*FIEDLER_COMMAND, "detect", "three_cliques", "-o", name], stdout=stream, check=True)
    lines = log.read_text().splitlines()
    assert (lines[:2], len(lines), list(tmp_path.iterdir())) == (["earlier", "node,community"], 14, [log])


@pytest.mark.parametrize("arguments", ["detect three_cliques", "detect three_cliques -o /dev/full", "plugins --json"])
def test_main_reports_full_disk_in_one_line(arguments):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        process = subprocess.run([*FIEDLER_COMMAND, *arguments.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith("error: ")
    assert process.stderr.endswith("no space left on device\n")
    assert "Traceback" not in process.stderr


def test_report_removes_partial_file_on_sigterm(tmp_path):
    arguments = [*FIEDLER_COMMAND, "report", "karate", "--runs", "1000000"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        stderr = process.communicate(timeout=100)[1]
    assert (process.returncode, stderr.splitlines()[1:], list(tmp_path.iterdir())) == (143, ["error: terminated"], [])
