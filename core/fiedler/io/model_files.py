"""Read a saved embedding model, and rebuild it with its embedder's loader."""

from collections.abc import Callable

from fiedler.io.files import Location, load_source
from fiedler.results.model import Model, parse_model_file
from fiedler.runtime.plugin_errors import format_exception_line


def read_model(location: Location, find_loader: Callable[[str], Callable[..., Model] | None]) -> Model:
    """Read the model at ``location``. ``find_loader`` returns the ``load_model`` function for an embedder's name."""
    source = load_source(location)
    stored = parse_model_file(source.name, source.data)
    loader = find_loader(stored.algorithm)
    if loader is None:
        raise source.error(f"it is a model of {stored.algorithm!r}, and no loaded plugin can open such a model")
    try:
        model = loader(stored.arrays, stored.settings)
    except (KeyError, TypeError, ValueError) as error:
        raise source.error(
            f"its contents are not a valid {stored.algorithm} model: {format_exception_line(error)}"
        ) from None
    model.encoding = stored.encoding
    return model
