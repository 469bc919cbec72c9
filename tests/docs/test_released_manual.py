"""Backward compatibility: the examples in the released manual still run."""

import gzip
import io
import shutil
import subprocess
import tarfile

import pytest

from tests.docs.examples import run_cli_examples, run_plugin_tutorial, run_python_blocks
from tests.support import ROOT, require_data_file

RELEASE_COMMIT = "7e6995f"
HOW_TOS = [
    "choose-a-method",
    "come-from-networkx",
    "dates-kinds-and-signs",
    "embed-in-an-application",
    "fit-a-model",
    "keep-up-to-date",
    "segment-customers",
    "suggest-links",
    "use-as-features",
]
PAGES = ["../README", "command", "config", "formats", "gnn", "huge-graphs", "many-runs", "pictures", "quick-start"]


@pytest.fixture(scope="module")
def released_docs(tmp_path_factory):
    """Extract the manual at ``RELEASE_COMMIT`` from git, and return its docs directory."""
    if not shutil.which("git"):
        pytest.skip("git is required to extract the released manual")
    process = subprocess.run(["git", "archive", RELEASE_COMMIT, "README.md", "docs"], cwd=ROOT, capture_output=True)
    if process.returncode != 0:
        pytest.skip(f"the released manual is in commit {RELEASE_COMMIT}, which this checkout lacks")
    release_directory = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(process.stdout)) as archive:
        archive.extractall(release_directory, filter="data")
    return release_directory / "docs"


@pytest.mark.parametrize("name", [*PAGES, *(f"how-to/{name}" for name in HOW_TOS)])
def test_released_page_examples_run(name, released_docs, command):
    required_module = {"gnn": "torch", "how-to/segment-customers": "anndata"}.get(name)
    if required_module:
        pytest.importorskip(required_module)
    run_python_blocks(released_docs / f"{name}.md")
    run_cli_examples(released_docs / f"{name}.md", command)


def test_released_fraud_ring_guide_finds_same_counts(released_docs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "payments.csv").write_bytes(
        gzip.decompress(require_data_file("payments/payments_month1.csv.gz").read_bytes())
    )
    accounts = gzip.decompress(require_data_file("payments/accounts_month1.csv.gz").read_bytes()).decode()
    flagged_account = accounts.splitlines()[1].partition(",")[0]
    (tmp_path / "accounts.csv").write_text(accounts.replace(flagged_account, "00012345"))
    payments = tmp_path / "payments.csv"
    payments.write_text(payments.read_text().replace(flagged_account, "00012345"))
    namespace = run_python_blocks(released_docs / "how-to" / "find-fraud-rings.md")
    assert len(namespace["suspects"]) == 25
    assert len(namespace["hubs"]) == 10


def test_released_plugin_tutorial_runs(released_docs, environment):
    run_plugin_tutorial(released_docs / "how-to" / "write-a-plugin.md", environment)
