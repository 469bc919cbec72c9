"""A plugin's format, with custom options and a table writer."""

import pydantic
import pytest

import fiedler as fd
from tests.support import BRIDGED_TRIANGLE_EDGES, get_graph_signature, make_plugin


class MarkOptions(pydantic.BaseModel):
    mark: str = "~"


def read_marks(source, options, mark_options):
    return fd.as_graph(
        [tuple(map(int, line.split(mark_options.mark))) for line in source.text().split()], directed=options.directed
    )


def write_marks(graph, file, mark_options):
    file.write("".join(f"{u}{mark_options.mark}{v}\n" for u, v in zip(*graph.edges()[:2], strict=True)).encode())


def write_table(columns, file, metadata, mark_options):
    file.write(mark_options.mark.join([metadata["provenance"]["algorithm"], *map(str, columns["community"])]).encode())


FORMAT = fd.Format(
    "marks", extensions="marks", read=read_marks, write=write_marks, write_table=write_table, own_options=MarkOptions
)


@pytest.fixture
def registry(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    registry = fd.Registry()
    registry.register(make_plugin(formats=[FORMAT]))
    return registry


def test_format_options_reach_reader_and_graph_writer(registry):
    fd.write(BRIDGED_TRIANGLE_EDGES, "g.marks", mark="!", registry=registry)
    assert get_graph_signature(fd.read("g.marks", mark="!", registry=registry)) == get_graph_signature(
        fd.as_graph(BRIDGED_TRIANGLE_EDGES)
    )


def test_format_option_defaults_reach_table_writer(registry, tmp_path):
    fd.write(registry.detect(BRIDGED_TRIANGLE_EDGES), "result.marks")
    assert (tmp_path / "result.marks").read_text() == "leiden~0~0~0~1~1~1"


def test_read_rejects_option_of_another_format(registry):
    registry.write(BRIDGED_TRIANGLE_EDGES, "g.csv")
    with pytest.raises(fd.ParameterError, match="csv: unknown option 'mark'"):
        registry.read("g.csv", mark="!")


def test_write_suggests_format_option_for_misspelling(registry):
    with pytest.raises(fd.ParameterError, match="did you mean 'mark'"):
        registry.write(BRIDGED_TRIANGLE_EDGES, "g.marks", marc="!")


def test_write_validates_format_option_type(registry):
    with pytest.raises(fd.ParameterError, match="mark"):
        registry.write(BRIDGED_TRIANGLE_EDGES, "g.marks", mark=7)


def test_format_rejects_option_named_like_core_option():
    with pytest.raises(fd.PluginError, match="'weight'"):
        fd.Format("clash", own_options=pydantic.create_model("Clash", weight=(int, 0)))


def test_cli_passes_format_options(registry, command, monkeypatch, tmp_path):
    monkeypatch.setattr(fd, "Registry", lambda _: registry)
    assert command("convert", "three_cliques", "g.marks", "--write-option", "mark=!")[0] == 0
    assert command("detect", "g.marks", "--read-option", "mark=!", "-o", "result.marks")[0] == 0
    assert (tmp_path / "result.marks").read_text() == "leiden" + "~0" * 4 + "~1" * 4 + "~2" * 4
    assert "marks (mark=)" in command("plugins")[1]


@pytest.mark.parametrize("key", ["file", "path", "format", "carry"])
def test_cli_rejects_unknown_write_option_for_standard_output(command, key):
    status, _, stderr = command("detect", "karate", "--write-option", f"{key}=3")
    assert status
    assert stderr == f"error: the format csv: unknown option '{key}'; there are none\n"
