"""The style that the plots share: colors, axes, and the rendering of user-supplied text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from fiedler.runtime.arrays import Array

FOREGROUND_COLOR = "#222222"
MUTED_COLOR = "#BBBBBB"
ACCENT_COLOR = "#CC6677"
_BASE_PALETTE = ["#332288", "#CC6677", "#44AA99", "#DDCC77", "#882255", "#88CCEE", "#117733", "#AA4499", "#999933"]
"""Paul Tol's muted scheme, whose colors are distinguishable with any common color blindness."""
_TINT_FRACTIONS = (0, 0.45)  # The fraction of white in each repetition of the palette.
_UNASSIGNED_GRAY = 0.8
_LUMA_WEIGHTS = (0.3, 0.59, 0.11)
_MAX_LABEL_LENGTH = 20


def get_community_colors(communities: Array) -> Array:
    """Return an RGB row for each of ``communities``, cycling through nine colors and their tints; gray for -1.

    Colors repeat, so plots also label the communities.
    """
    base_colors = to_rgba_array(_BASE_PALETTE)[:, :3]
    palette = np.vstack([base_colors + (1 - base_colors) * tint for tint in _TINT_FRACTIONS])
    return np.where(communities[:, None] < 0, _UNASSIGNED_GRAY, palette[communities % len(palette)])


def choose_text_color(background: Array) -> str:
    """Return the text color that contrasts with the RGB color ``background``."""
    return FOREGROUND_COLOR if background @ _LUMA_WEIGHTS > 0.5 else "white"


def prepare_axes(ax: Axes | None, title: str, xlabel: str = "", ylabel: str = "") -> Axes:
    """Apply the shared style to ``ax``, or to a new pyplot figure's axes if it is None, and return the axes."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7, 5.5), layout="constrained").add_subplot()
    # With an explicit y, matplotlib does not measure the axes again to position the title.
    ax.set_title(title, loc="left", fontsize=11, color=FOREGROUND_COLOR, y=1)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_placeholder(ax: Axes, message: str) -> Axes:
    """Hide the axes of ``ax``, show ``message`` in place of a plot, and return ``ax``."""
    ax.text(0.5, 0.5, message, ha="center", color=FOREGROUND_COLOR, transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def format_label(value: object, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Format ``value`` as one line of up to ``max_length``. Control characters, which SVG rejects, are escaped."""
    text = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(value))
    if len(text) <= max_length:
        return text
    return text[: max_length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def get_literal_text_properties(labels: Iterable[str]) -> dict[str, Any]:
    """Return text properties that draw ``labels`` verbatim: without TeX, in installed fonts that have the glyphs."""
    default_font_path = font_manager.findfont(font_manager.FontProperties())
    missing = _find_missing_glyphs(default_font_path, set("".join(labels)))
    families = [font_manager.get_font(default_font_path).family_name]
    for font in font_manager.fontManager.ttflist:
        if not missing:
            break
        if "Last Resort" in font.name:
            continue
        still_missing = _find_missing_glyphs(font.fname, missing)
        if still_missing != missing:
            missing = still_missing
            families.append(font.name)
    return {"parse_math": False, "usetex": False, "fontfamily": [*families, "sans-serif"]}


def _find_missing_glyphs(font_path: str, characters: set[str]) -> set[str]:
    """Return the ``characters`` for which the font at ``font_path`` has no glyph."""
    font = font_manager.get_font(font_path)
    return {character for character in characters if not font.get_char_index(ord(character))}
