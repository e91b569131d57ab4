"""Writes a widget's lines to the terminal, past Textual's messages, timer and compositor.

Those take two fifths of a frame of streaming text. Textual has no public way round them.
"""

from textual._compositor import LayoutUpdate
from textual.geometry import Region
from textual.widget import Widget


def write_lines(widget: Widget, lines: range) -> bool:
    """Write some of a widget's lines, or return False if anything may lie over them."""
    region = _find_uncovered_region(widget)
    if region is None:
        return False
    crop = Region(0, lines.start, region.width, len(lines)).intersection(region.reset_offset)
    strips = widget.render_lines(crop)
    update = LayoutUpdate([[strip] for strip in strips], crop.translate(region.offset))
    widget.app._display(widget.screen, update)  # noqa: SLF001
    return True


def _find_uncovered_region(widget: Widget) -> Region | None:
    app = widget.app
    screen = widget.screen
    if screen is not app.screen or app._batch_count:  # noqa: SLF001
        return None
    places = screen._compositor.visible_widgets  # noqa: SLF001
    if widget not in places:
        return None
    region, clip = places[widget]
    # The widgets are listed from the front.
    for other, (other_region, _clip) in places.items():
        if other is widget:
            break
        if other_region.overlaps(region):
            return None
    return region if clip.contains_region(region) else None
