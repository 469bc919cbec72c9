"""The configuration, from arguments, environment variables and a TOML file, in that order of priority."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PrivateAttr, create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from fiedler.contract.kinds import KINDS
from fiedler.runtime.errors import ConfigError
from fiedler.runtime.settings import Limits
from fiedler.runtime.validation import convert_validation_errors

ENV_PREFIX = "FIEDLER_"
_MIN_TYPO_SIMILARITY = 0.92
"""The `difflib` ratio to a known variable from which an unknown ``FIEDLER_*`` variable is treated as a typo."""


def _parse_name_list(value: Any) -> Any:
    """Parse a string such as ``igraph``, ``igraph,networkx`` or a JSON list. Other values are returned unchanged."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return value.replace(",", " ").split()


NameList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_parse_name_list)]
AlgorithmTables = dict[str, dict[str, Any]]

_TABLE_DESCRIPTION = "For each {}, default parameters and a preferred backend."
_TABLE_FIELDS: dict[str, Any] = {
    kind.plural: (AlgorithmTables, Field(default={}, description=_TABLE_DESCRIPTION.format(kind.name)))
    for kind in KINDS.values()
}
_AlgorithmSettings: Any = create_model("_AlgorithmSettings", __base__=BaseSettings, **_TABLE_FIELDS)


class Config(_AlgorithmSettings):  # type: ignore[misc]
    """The settings of a `Registry`.

    ``Config(...)`` reads only its arguments, and `load` also reads environment variables and files.

    Parameters
    ----------
    detectors
        For each detector, default parameters and a preferred backend.
    generators
        For each generator, default parameters and a preferred backend.
    embedders
        For each embedder, default parameters and a preferred backend.
    scores
        For each score, default parameters and a preferred backend.
    centralities
        For each centrality, default parameters and a preferred backend.
    backends
        Backends to try first, in this order.
    threads
        Threads for one call; by default, one for each core.
    seed
        The seed of detect and embed, if the call passes none.
    disabled_plugins
        Entry points, or distributions, not to load.
    scheduler
        A Dask scheduler, for many runs and for a graph beyond the memory limit.
    scratch
        The scratch directory for a graph beyond the memory limit; by default, the temporary directory.
    limits
        The memory and size limits beyond which work is rejected.

    Raises
    ------
    ConfigError
        If a setting is unknown or invalid.

    Examples
    --------
    >>> import fiedler as fd
    >>> config = fd.Config(threads=1, detectors={"leiden": {"resolution": 2}})
    >>> fd.Registry(config).detect(fd.sample("karate")).provenance.params["resolution"]
    2.0
    """

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    backends: NameList = Field(
        default=("native", "igraph", "networkx"), description="Backends to try first, in this order."
    )
    threads: int | None = Field(default=None, ge=1, description="Threads for one call; by default, one for each core.")
    seed: int = Field(default=0, ge=0, description="The seed of detect and embed, if the call passes none.")
    disabled_plugins: NameList = Field(default=(), description="Entry points, or distributions, not to load.")
    scheduler: str | None = Field(
        default=None, description="A Dask scheduler, for many runs and for a graph beyond the memory limit."
    )
    scratch: Path | None = Field(
        default=None,
        description="The scratch directory for a graph beyond the memory limit; by default, the temporary directory.",
    )
    limits: Limits = Field(default=Limits(), description="The memory and size limits beyond which work is rejected.")

    _origins: dict[str, str] = PrivateAttr(default_factory=dict)

    def __init__(self, /, **settings: Any) -> None:
        with convert_validation_errors(type(self), "setting", error_type=ConfigError):
            super().__init__(**settings)

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
        return (init_settings,)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, *, search: bool = True, **settings: Any) -> "Config":
        """Read the settings from arguments, ``FIEDLER_*`` variables and a file, in that order of priority.

        Parameters
        ----------
        path : path, optional
            A TOML file. The default is the one that ``FIEDLER_CONFIG`` names.
        search : bool, default True
            Without either, use the nearest ``fiedler.toml``, or ``pyproject.toml`` with a ``[tool.fiedler]`` table,
            from the working directory upwards.
        **settings
            Any of the settings.

        Returns
        -------
        Config

        Raises
        ------
        ConfigError
            If the file can't be read, or a setting is unknown or invalid.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Config.load(search=False, seed=7).seed
        7
        """
        file = _resolve_config_file(path, search)
        sources = []
        if file:
            sources.append((str(file), _read_config_file(file)))
        for key_path, value in _flatten_table(_read_environment(cls)):
            variable_name = ENV_PREFIX + "__".join(key_path).upper()
            sources.append((variable_name, _nest_value(key_path, value)))
        sources.append(("the arguments", settings))

        merged_settings: dict[str, Any] = {}
        origins: dict[str, str] = {}
        for origin, source_settings in sources:
            try:
                cls(**source_settings)  # Each source is validated alone, so that an error can name it.
            except ConfigError as error:
                raise ConfigError(f"{origin}: {error}") from None
            merged_settings = _merge_tables(merged_settings, source_settings)
            origins |= {".".join(key_path): origin for key_path, _ in _flatten_table(source_settings)}
        config = cls(**merged_settings)
        config._origins = origins
        return config

    def origin(self, key: str) -> str:
        """Return the source of the dotted setting ``key``, or of any setting under it."""
        for loaded_key, origin in self._origins.items():
            if f"{loaded_key}.".startswith(f"{key}.") or key.startswith(f"{loaded_key}."):
                return origin
        value: Any = self
        for name in key.split("."):
            if name not in getattr(value, "model_fields_set", value):
                return "the default"
            value = value[name] if isinstance(value, dict) else getattr(value, name)
        return "the arguments"

    def list_settings(self) -> list[tuple[str, Any, str]]:
        """Return the dotted name, the value and the source of each setting."""
        settings = []
        for key_path, value in _flatten_table(self.model_dump(mode="json")):
            if value != {}:
                key = ".".join(key_path)
                settings.append((key, value, self.origin(key)))
        return settings

    def get_algorithm_tables(self, kind: str) -> AlgorithmTables:
        """Return the configured parameters and backend of each algorithm of ``kind``, by name."""
        tables: AlgorithmTables = getattr(self, KINDS[kind].plural)
        return tables


def _resolve_config_file(path: str | os.PathLike[str] | None, search: bool) -> Path | None:
    """Return ``path``, or else the file in ``FIEDLER_CONFIG``, or else with ``search`` the nearest one."""
    explicit_path = path or os.environ.get(f"{ENV_PREFIX}CONFIG")
    if explicit_path:
        return Path(explicit_path).expanduser()
    if search:
        return _find_nearest_config_file()
    return None


def _find_nearest_config_file() -> Path | None:
    """Return the first configuration file in the working directory or its parents, or None."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        config_file = directory / "fiedler.toml"
        if config_file.is_file():
            return config_file
        project_file = directory / "pyproject.toml"
        if project_file.is_file() and b"[tool.fiedler" in project_file.read_bytes():
            return project_file
    return None


def _read_config_file(file: Path) -> dict[str, Any]:
    """Return the settings in the TOML ``file``. Raise `ConfigError` if it can't be read or parsed.

    In ``pyproject.toml``, or any file with a ``tool`` table, they are ``[tool.fiedler]``, which may be absent. In any
    other file they are the top level.
    """
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{file}: {getattr(error, 'strerror', None) or error}") from None
    if file.name == "pyproject.toml" or "tool" in document:
        return dict(document.get("tool", {}).get("fiedler", {}))
    return document


def _read_environment(config_class: type[Config]) -> dict[str, Any]:
    """Return the settings of ``config_class`` in ``FIEDLER_*`` variables, as nested dicts.

    Raise `ConfigError` if a value can't be parsed, or if an unknown variable closely matches a known one. Other unknown
    variables are ignored, since they may be a plugin's.
    """
    known_variables = [ENV_PREFIX + name.upper() for name in (*config_class.model_fields, "config")]
    for variable in os.environ:
        top_level_name = variable.partition("__")[0]
        if not variable.startswith(ENV_PREFIX) or top_level_name in known_variables:
            continue
        suggestions = get_close_matches(top_level_name, known_variables, n=1, cutoff=_MIN_TYPO_SIMILARITY)
        if suggestions:
            raise ConfigError(f"{variable} is not a setting; did you mean {suggestions[0]}?")
    try:
        return EnvSettingsSource(config_class)()
    except SettingsError as error:
        raise ConfigError(
            f"{ENV_PREFIX}* variables: {error}; set one key at a time, as in {ENV_PREFIX}LIMITS__MEMORY"
        ) from None


def _flatten_table(table: Mapping[str, Any], prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the key path, starting with ``prefix``, and the value of each leaf of the nested ``table``."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flatten_table(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def _nest_value(key_path: tuple[str, ...], value: Any) -> Any:
    """Return nested dicts that hold ``value`` at ``key_path``."""
    for key in reversed(key_path):
        value = {key: value}
    return value


def _merge_tables(base: Any, override: Any) -> Any:
    """Merge nested dicts recursively. Any other value in ``override`` replaces that in ``base``."""
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _merge_tables(base.get(key), value) for key, value in override.items()}
    return override
