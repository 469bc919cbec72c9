"""The built-in file formats, one per module. They are registered through the same hook as those of plugins."""

from fiedler.contract.format import Format
from fiedler.contract.hooks import hookimpl
from fiedler.io.formats import (
    adjacency,
    edge_list,
    excel,
    gexf,
    gml,
    graphml,
    json,
    matrix_market,
    metis,
    npz,
    pajek,
    parquet,
    ucinet,
)


@hookimpl
def fiedler_formats() -> list[Format]:
    """Return the built-in formats, in the order in which their signatures are tested."""
    single_format_modules = (parquet, excel, gml, graphml, gexf, json, matrix_market, pajek, metis, ucinet, npz)
    return [*edge_list.FORMATS, *(module.FORMAT for module in single_format_modules), *adjacency.FORMATS]
