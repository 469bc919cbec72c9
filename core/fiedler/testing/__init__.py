"""The conformance suite, for any plugin's tests and as ``fiedler plugins --check NAME``.

With pytest::

    @pytest.mark.parametrize("check", fiedler.testing.checks("my_algorithm"), ids=str)
    def test_conforms(check):
        check()
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fiedler.registry.config import Config
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.runtime.plugin_errors import format_exception_line
from fiedler.session import Registry
from fiedler.testing.rules import Rule, select_rules
from fiedler.testing.subjects import Subject

__all__ = ["Check", "assert_conforms", "checks"]


@dataclass(frozen=True)
class Check:
    """One rule for one implementation. Calling it raises `AssertionError` if the rule is violated.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.testing.checks("degree")[0].problem() is None
    True
    """

    subject: Subject
    rule: Rule

    def problem(self) -> str | None:
        """Run the rule, and return a description of the violation, or None if there is none."""
        try:
            return self.rule(self.subject)
        except Exception as error:
            return format_exception_line(error)

    def __call__(self) -> None:
        try:
            problem = self.rule(self.subject)
        except Exception as error:
            raise AssertionError(f"{self}: {format_exception_line(error)}") from error
        if problem:
            raise AssertionError(f"{self}: {problem}")

    def __str__(self) -> str:
        implementation = self.subject.implementation
        algorithm = implementation.algorithm
        return f"{algorithm.kind} {algorithm.name} on {implementation.backend} {self.rule.description}"


def checks(name: str, *, params: Mapping[str, Any] | None = None, registry: Registry | None = None) -> list[Check]:
    """List the conformance checks for an algorithm or a plugin, without running them.

    Parameters
    ----------
    name : str
        The name of an algorithm, a plugin or a plugin's distribution. Each of its implementations is checked.
    params : dict, optional
        Parameters to run the algorithm with. They override those in its own ``example``.
    registry : Registry, optional
        The registry to look in. The default has the installed plugins and the default settings.

    Returns
    -------
    list of Check
        One for each rule and implementation. Calling one raises `AssertionError` if its rule is violated.

    Raises
    ------
    InputError
        If nothing has that name, or the plugin failed to load.

    Examples
    --------
    >>> import fiedler as fd
    >>> check = fd.testing.checks("degree")[0]
    >>> print(check)
    centrality degree on native returns a complete result
    >>> check()
    """
    registry = registry or Registry(Config())
    registrations = registry.catalog.list_registrations()
    subjects = []
    for registration in registrations:
        if name in (registration.algorithm.name, registration.plugin.name, registration.plugin.distribution):
            subject_params = {**registration.algorithm.example, **(params or {})}
            subjects.append(Subject(registry, registration.implementation, subject_params))
    if not subjects:
        for failure in registry.failures:
            if name in (failure.name, failure.plugin.distribution):
                raise InputError(str(failure))
        algorithm_names = {registration.algorithm.name for registration in registrations}
        raise InputError(format_unknown_name("algorithm or plugin", name, algorithm_names))
    return [Check(subject, rule) for subject in subjects for rule in select_rules(subject.implementation)]


def assert_conforms(name: str, *, params: Mapping[str, Any] | None = None, registry: Registry | None = None) -> None:
    """Run all of the conformance checks for an algorithm or a plugin.

    Parameters
    ----------
    name : str
        The name of an algorithm, a plugin or a plugin's distribution. Each of its implementations is checked.
    params : dict, optional
        Parameters to run the algorithm with. They override those in its own ``example``.
    registry : Registry, optional
        The registry to look in. The default has the installed plugins and the default settings.

    Raises
    ------
    AssertionError
        If any check fails. The one error lists all that did.
    InputError
        If nothing has that name, or the plugin failed to load.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.testing.assert_conforms("degree")

    It returns nothing if all pass. Here an invalid parameter makes them fail:

    >>> fd.testing.assert_conforms("pagerank", params={"damping": 2})  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: centrality pagerank on native returns a complete result: ...
    """
    violations = []
    for check in checks(name, params=params, registry=registry):
        problem = check.problem()
        if problem:
            violations.append(f"{check}: {problem}")
    if violations:
        raise AssertionError("\n".join(violations))
