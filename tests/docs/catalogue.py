"""``python -m tests.docs.catalogue`` writes docs/algorithms.md from the registry."""

import inspect
from typing import get_args

import fiedler as fd
from fiedler.contract.kinds import KINDS
from tests.support import ROOT

PAGE = ROOT / "docs" / "algorithms.md"


def render_page():
    """Return the Markdown page, with a section for each built-in algorithm."""
    registry = fd.Registry()
    builtin_rows = [row for row in registry.plugins()["algorithms"] if row["distribution"] == "fiedler"]
    paragraphs = ["# Algorithms", "`python -m tests.docs.catalogue` writes this page from the registry."]
    for kind, record in KINDS.items():
        paragraphs.append(f"## {record.plural.title()}")
        for name, algorithm in registry.algorithms(kind).items():
            implementations = [row for row in builtin_rows if row["kind"] == kind and row["name"] == name]
            if implementations:
                paragraphs += render_section(algorithm, implementations)
    return "\n\n".join(paragraphs) + "\n"


def render_section(algorithm, implementations):
    """Return the paragraphs for ``algorithm``: its docstring without examples, its backends and its parameters."""
    paragraphs = [f"### {algorithm.name}"]
    docstring = inspect.getdoc(algorithm).replace("``", "`")
    paragraphs += [text for text in docstring.split("\n\n") if not text.startswith(">>>")]
    paragraphs.append(render_backends(implementations))
    parameter_rows = render_parameter_rows(algorithm)
    if parameter_rows:
        paragraphs.append("\n".join(["| Parameter | Default | Meaning |", "|---|---|---|", *parameter_rows]))
    return paragraphs


def render_backends(implementations):
    """Return a paragraph that lists the backend of each of ``implementations``, with the features it supports."""
    entries = []
    for row in sorted(implementations, key=lambda row: row["backend"]):
        entry = row["backend"]
        if row["supports"]:
            entry += f" ({', '.join(row['supports'])})"
        entries.append(entry)
    paragraph = f"Backends: {', '.join(entries)}."
    if any(row["fits"] for row in implementations):
        paragraph += " `fd.fit` fits it."
    return paragraph


def render_parameter_rows(algorithm):
    """Return a Markdown table row for each parameter and each data input of ``algorithm``."""
    rows = []
    for name, field in algorithm.model_fields.items():
        default = "required" if field.is_required() else f"`{field.default!r}`"
        rows.append(f"| `{name}` | {default} | {render_description(field)} |")
    for name, kind in algorithm.inputs.items():
        rows.append(f"| `{name}` | | Data, of the [kind](plugins.md#data-inputs) `{kind}`. |")
    return rows


def render_description(field):
    """Return the string choices and the description of ``field``, escaped for a Markdown table cell."""
    description = field.description
    choices = ", ".join(f"`{choice}`" for choice in list_string_literals(field.annotation))
    if choices:
        description = f"{choices}. {description}"
    return description.replace("|", r"\|")


def list_string_literals(annotation):
    """Return the strings of every ``Literal`` that is nested in the type ``annotation``."""
    if isinstance(annotation, str):
        return [annotation]
    return [literal for argument in get_args(annotation) for literal in list_string_literals(argument)]


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
