"""Sphinx's settings for the manual: ``sphinx-build docs site``."""

from sphinx.util import inspect

project = html_title = "fiedler"
extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
html_theme = "furo"
html_show_copyright = False
templates_path = ["templates"]
exclude_patterns = ["templates"]
myst_heading_anchors = 3
default_role = "py:obj"

autosummary_ignore_module_all = False
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "groupwise"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False

plot_formats = [("png", 110)]
plot_include_source = True
plot_html_show_formats = plot_html_show_source_link = False


_INTERNAL_MEMBERS = {
    "activate",
    "activate_registry",
    "attach_inputs",
    "cached_symmetrized",
    "can_convert",
    "columns",
    "compute_flow_columns",
    "compute_overlapping_nmi",
    "custom_option_names",
    "describe_negative_weights",
    "drop_inputs",
    "edge_table",
    "embed_for_pooling",
    "filter_entries",
    "format_rows",
    "from_parent",
    "get_algorithm_tables",
    "get_call_arguments",
    "get_contents",
    "get_membership_pairs",
    "get_recipe",
    "get_recorded",
    "get_summary_line",
    "headline",
    "list_settings",
    "load_graph",
    "make_option_arguments",
    "make_pickle_factory",
    "mark_internal_entries",
    "match_node_values",
    "matches_signature",
    "node_attributes",
    "record_derivation",
    "require_only",
    "tree",
    "with_details",
    "with_notes",
    "with_origin",
    "with_recorded",
    "with_weight",
    "with_weight_column",
}
"""Members that fiedler's packages call on each other, and that the reference omits."""


def setup(app):
    app.connect("autodoc-skip-member", _should_skip_member)
    app.connect("autodoc-process-signature", _get_init_signature)


def _should_skip_member(app, object_type, name, member, should_skip, options):
    """Show what a class inherits from fiedler's bases, and nothing from pydantic's or Python's."""
    if object_type == "module":
        return None
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    module_name = getattr(function, "__module__", None) or ""
    is_public = name not in _INTERNAL_MEMBERS and module_name.startswith("fiedler")
    return should_skip or not is_public


def _get_init_signature(app, object_type, name, documented_class, options, signature, return_annotation):
    """Return the signature of ``__init__`` where Sphinx would show that of the results' shared ``__new__``."""
    if signature != "(*_, **__)":
        return None
    init_signature = inspect.signature(documented_class.__init__, bound_method=True)
    return inspect.stringify_signature(init_signature, show_annotation=False), None
