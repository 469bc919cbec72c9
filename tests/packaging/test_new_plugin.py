import json

import pytest

from fiedler.contract.kinds import KINDS

COMMAND_BY_KIND = {
    "detector": "detect karate -m my_way --width 3",
    "generator": "generate my_way --n 9",
    "embedder": "embed karate -m my_way",
    "score": "score karate club my_way --per-node",
    "centrality": "centrality karate my_way --steps 3",
}


@pytest.mark.parametrize("kind", KINDS)
def test_new_plugin_creates_installable_project_with_passing_tests(command, environment, tmp_path, kind):
    assert command("new-plugin", "my-way", "--kind", kind)[0] == 0
    environment.install(tmp_path / "my-way")
    result = json.loads(environment.run("python", "-m", "fiedler", *COMMAND_BY_KIND[kind].split(), "--json"))
    if kind == "score":
        assert result == {"score": "my_way", "value": pytest.approx(11 / 34)}
    else:
        assert result["provenance"]["distribution"] == "fiedler-my-way"
    assert " passed" in environment.run("python", "-m", "pytest", "-p", "no:cacheprovider", tmp_path / "my-way")


@pytest.mark.parametrize(
    ("name", "message"), [("leiden", "already"), ("9 lives", "lower-case"), ("taken", "has files")]
)
def test_new_plugin_rejects_invalid_name_without_overwriting(command, tmp_path, name, message):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "README.md").write_text("existing content")
    assert message in command("new-plugin", name)[2]
    assert (tmp_path / "taken" / "README.md").read_text() == "existing content"
