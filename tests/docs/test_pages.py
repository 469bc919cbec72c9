import gzip
import re
import runpy
import tomllib

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import fiedler as fd
from fiedler.cli import fiedler as cli
from fiedler.contract import hooks
from tests.docs import catalogue
from tests.docs.examples import parse_code_blocks, run_cli_examples, run_plugin_tutorial, run_python_blocks
from tests.support import ROOT, require_data_file

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
GALLERY_SCRIPTS = sorted((DOCS / "gallery").glob("*.py"))
FRAUD_RINGS_PAGE = DOCS / "how-to" / "find-fraud-rings.md"
PLUGIN_TUTORIAL_PAGE = DOCS / "how-to" / "write-a-plugin.md"
# The other two pages need input files or a virtual environment, so they have separate tests.
SELF_CONTAINED_PAGES = [page for page in PAGES if page not in (FRAUD_RINGS_PAGE, PLUGIN_TUTORIAL_PAGE)]


@pytest.mark.parametrize("page", SELF_CONTAINED_PAGES, ids=lambda page: page.stem)
def test_page_examples_run(page, command):
    required_module = {"gnn": "torch", "segment-customers": "anndata"}.get(page.stem)
    if required_module:
        pytest.importorskip(required_module)
    run_python_blocks(page)
    run_cli_examples(page, command)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page_links_point_to_existing_files(page):
    for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()


@pytest.mark.parametrize("script", GALLERY_SCRIPTS, ids=lambda script: script.stem)
def test_gallery_script_draws_on_every_axes(script):
    runpy.run_path(str(script))
    figure = plt.gcf()
    plt.close(figure)
    assert {bool(ax.has_data() or ax.child_axes) for ax in figure.axes} == {True}


@pytest.mark.parametrize("script", GALLERY_SCRIPTS, ids=lambda script: script.stem)
def test_gallery_page_includes_script(script):
    assert f"plot:: gallery/{script.name}" in (DOCS / "gallery.rst").read_text(encoding="utf-8")


def test_fraud_ring_guide_recovers_planted_rings(tmp_path, command):
    accounts = pd.read_csv(require_data_file("payments/accounts_month1.csv.gz"), dtype={"account": str})
    ring_member = accounts[accounts.ring == 3].account.iloc[0]
    flagged_account = "00012345"
    accounts = accounts.replace({"account": {ring_member: flagged_account}})
    accounts.to_csv(tmp_path / "accounts.csv", index=False)
    payments = gzip.decompress(require_data_file("payments/payments_month1.csv.gz").read_bytes()).decode()
    (tmp_path / "payments.csv").write_text(payments.replace(ring_member, flagged_account))
    rings = [set(members) for _, members in accounts[accounts.ring >= 0].groupby("ring").account]
    namespace = run_python_blocks(FRAUD_RINGS_PAGE)
    recovered_rings = [
        ring
        for ring in rings
        if any(len(ring & suspect) >= 0.8 * len(ring | suspect) for suspect in namespace["suspects"])
    ]
    assert len(rings) == 12
    assert len(recovered_rings) >= 11
    hubs = set(accounts[accounts.kind == "hub"].account)
    assert len(hubs & set(namespace["hubs"])) >= 0.8 * len(hubs) > 0
    (flagged_ring,) = (ring for ring in rings if namespace["flagged"] in ring)
    run_cli_examples(FRAUD_RINGS_PAGE, command)
    for file_name in ("ring.xlsx", "near.xlsx"):
        assert set(pd.read_excel(file_name, dtype=object, engine="openpyxl").node) == flagged_ring


def test_plugin_tutorial_runs(environment):
    run_plugin_tutorial(PLUGIN_TUTORIAL_PAGE, environment)


def test_catalogue_matches_registry():
    assert catalogue.PAGE.read_text(encoding="utf-8") == catalogue.render_page(), "run python -m tests.docs.catalogue"


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        ("plugins", [name for name in vars(hooks) if name.startswith("fiedler_")]),
        ("config", [*fd.Config.model_fields, *fd.Limits.model_fields]),
        ("command", [f"fiedler {name}" for name in cli.commands]),
        ("formats", [row["name"] for row in fd.Registry().plugins()["formats"]]),
        ("api plugins", fd.__all__),
    ],
)
def test_manual_mentions_every_public_name(pages, names):
    text = "".join((DOCS / f"{page}.md").read_text(encoding="utf-8") for page in pages.split())
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []


def test_config_load_accepts_documented_file(tmp_path):
    (text,) = (text for language, _, text in parse_code_blocks(DOCS / "config.md") if language == "toml")
    (tmp_path / "fiedler.toml").write_text(text)
    assert fd.Config.load(tmp_path / "fiedler.toml").threads == tomllib.loads(text)["threads"]
