"""Functions that run the code blocks of a page of the manual."""

import re
import shlex

_CODE_BLOCK_PATTERN = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def parse_code_blocks(page):
    """Return ``(language, file_name, code)`` for each code block of ``page``. ``file_name`` may be empty."""
    return _CODE_BLOCK_PATTERN.findall(page.read_text(encoding="utf-8"))


def run_python_blocks(page):
    """Execute the Python blocks of ``page`` in one namespace, and return that namespace."""
    namespace = {}
    for language, _, code in parse_code_blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
    return namespace


def run_cli_examples(page, command):
    """Run each ``fiedler`` line in the shell blocks of ``page`` with ``command``, and assert that it succeeds."""
    for language, _, code in parse_code_blocks(page):
        if language != "sh":
            continue
        for line in code.splitlines():
            if line.startswith("fiedler "):
                status, _, stderr = command(*shlex.split(line, comments=True)[1:])
                assert status == 0, stderr


def run_plugin_tutorial(page, environment):
    """Run the plugin tutorial ``page`` in ``environment``, and check the output of its CLI and pytest commands."""
    outputs = []
    for language, file_name, code in parse_code_blocks(page):
        if file_name:
            (environment.directory / file_name).write_text(code)
        elif language == "python":
            environment.run("python", "-c", code)
        else:
            outputs += _run_shell_block(code, environment)
    assert {row.split(",")[1] for row in outputs[0].splitlines()[1:]} == {"0", "1", "2"}
    assert " passed" in outputs[1]


def _run_shell_block(code, environment):
    """Run each line of ``code`` in ``environment``, and return the output of every command except pip."""
    outputs = []
    for line in code.splitlines():
        program, *arguments = shlex.split(line)
        if program == "pip":
            environment.install(*arguments[1:])
            continue
        if not arguments:  # Restrict a bare pytest command to the tutorial's test file.
            arguments = ["test_shells.py"]
        outputs.append(environment.run("python", "-m", program, *arguments))
    return outputs
