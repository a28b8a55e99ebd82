"""Draws a figure in SVG."""

from collections.abc import Callable, Iterator
from html import escape

from symbayes.outcome import Figure, Prose
from symbayes.render.figures.preparing import Drawing, Look, Point, Trace, mark_outline, prepare
from symbayes.render.terminal import prose_text

_WIDTH, _HEIGHT = 400, 190
_TOP, _RIGHT, _BOTTOM = 10, 26, 24
_DIGIT_WIDTH, _ROW = 7.5, 22
_PIXELS_IN_A_POINT = 1.6
_FONT = 'font-family="Latin Modern Roman, Georgia, serif" font-size="14"'
_SWATCHES: dict[str, tuple[Point, ...]] = {
    "area": ((2, 2), (28, 2), (28, 13), (2, 13)),
    "stems": ((22, 14), (22, 4)),
    "marker": ((22, 8),),
}


def figure_html(figure: Figure, prose_html: Callable[[Prose], str]) -> str:
    """For a page: the labels and the legend are HTML, so they hold real maths and stay legible on a phone."""
    drawing = prepare(figure)
    left = _left_margin(drawing)
    legend = " ".join(
        f'<span><svg viewBox="0 0 30 15" aria-hidden="true">{_swatch(trace)}</svg>{prose_html(trace.label)}</span>'
        for trace in drawing.legend
    )
    title = escape(f"Plot of {prose_text(drawing.y.label) or 'values'} against {prose_text(drawing.x.label)}")
    return (
        f'<figure class="plot"><div class="y-label"><span>{prose_html(drawing.y.label)}</span></div>\n'
        f'<svg viewBox="{-left} {-_TOP} {left + _WIDTH + _RIGHT} {_TOP + _HEIGHT + _BOTTOM}" role="img" '
        f'aria-label="{title}" {_FONT}>\n{_plot(drawing)}\n</svg>\n'
        f'<div class="x-label">{prose_html(drawing.x.label)}</div><figcaption>{legend}</figcaption></figure>\n'
    )


def figure_svg(figure: Figure) -> str:
    """A file of its own, with maths as plain text."""
    drawing = prepare(figure)
    left, labelled = _left_margin(drawing), drawing.legend
    elements = [
        _plot(drawing),
        f'<text x="{_WIDTH / 2}" y="{_HEIGHT + _BOTTOM + 14}" text-anchor="middle">{_label(drawing.x.label)}</text>',
        f'<text transform="translate({-left - 6} {_HEIGHT / 2}) rotate(-90)" text-anchor="middle">'
        f"{_label(drawing.y.label)}</text>",
    ]
    for row, trace in enumerate(labelled, 1):
        entry = f'{_swatch(trace)}<text x="36" y="12">{_label(trace.label)}</text>'
        elements.append(f'<g transform="translate(0 {_HEIGHT + _BOTTOM + row * _ROW})">{entry}</g>')
    left += _ROW
    width, height = left + _WIDTH + _RIGHT, _TOP + _HEIGHT + _BOTTOM + (1 + len(labelled)) * _ROW
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-left} {-_TOP} {width} {height}" {_FONT}>\n'
        f'<rect x="{-left}" y="{-_TOP}" width="{width}" height="{height}" fill="#fff"/>\n'
        + "\n".join(elements)
        + "\n</svg>\n"
    )


def _left_margin(drawing: Drawing) -> int:
    return round(12 + _DIGIT_WIDTH * max((len(text) for _, text in drawing.y.ticks), default=1))


def _plot(drawing: Drawing) -> str:
    elements = [
        element
        for trace in drawing.back_to_front
        for path in trace.paths
        for element in _draw(trace, tuple((x * _WIDTH, (1 - y) * _HEIGHT) for x, y in path))
    ]
    for label, (across, up) in drawing.notes:
        at = f"translate({across * _WIDTH:.1f} {(1 - up) * _HEIGHT:.1f})"
        halo = 'stroke="#fff" stroke-width="3" paint-order="stroke"'
        text = f'<text x="6" y="4" font-size="11" {halo}>{_label(label)}</text>'
        elements.append(f'<g transform="{at}"><circle r="2.2"/>{text}</g>')
    axes = f"M0 0V{_HEIGHT}H{_WIDTH}"
    for place, text in drawing.x.ticks:
        x = f"{place * _WIDTH:.1f}"
        axes += f"M{x} {_HEIGHT}v4"
        shown = escape(text) if drawing.x.has_names else text.replace("-", "−")
        elements.append(f'<text x="{x}" y="{_HEIGHT + 18}" text-anchor="middle">{shown}</text>')
    for place, text in drawing.y.ticks:
        y = (1 - place) * _HEIGHT
        axes += f"M0 {y:.1f}h-4"
        elements.append(f'<text x="-8" y="{y + 4.5:.1f}" text-anchor="end">{text.replace("-", "−")}</text>')
    return "\n".join([*elements, f'<path d="{axes}" fill="none" stroke="#4d4d4d"/>'])


def _draw(trace: Trace, path: tuple[Point, ...]) -> Iterator[str]:
    look = trace.look
    line = f'<polyline points="{_points(path)}" fill="none" stroke="#{look.colour}"'
    if trace.kind == "area":
        yield f'<polygon points="{_points(path)}" fill="#{look.colour}"/>'
    elif trace.kind == "guide":
        yield f'<polyline points="{_points(path)}" stroke="#8c8c8c" stroke-width="0.7"/>'
    elif trace.kind == "stems":
        yield f'{line} stroke-width="1.2"/>'
    elif trace.kind != "marker":
        dashes = " ".join(f"{size * _PIXELS_IN_A_POINT:.1f}" for size in look.dashes) or "none"
        yield f'{line} stroke-width="1.7" stroke-linejoin="round" stroke-dasharray="{dashes}"/>'
    if trace.kind in ("stems", "marker"):
        yield _mark(look, *path[-1], 3.6 if trace.kind == "marker" else 2.5)


def _mark(look: Look, x: float, y: float, radius: float) -> str:
    corners, is_hollow = mark_outline(look.mark)
    paint = f'stroke="#{look.colour}" fill="#{"fff" if is_hollow else look.colour}"'
    if not corners:
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" {paint}/>'
    return f'<polygon points="{_points(tuple((x + radius * dx, y - radius * dy) for dx, dy in corners))}" {paint}/>'


def _swatch(trace: Trace) -> str:
    return "".join(_draw(trace, _SWATCHES.get(trace.kind, ((0, 8), (30, 8)))))


def _points(path: tuple[Point, ...]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in path)


def _label(prose: Prose) -> str:
    return escape(prose_text(prose), quote=False)
