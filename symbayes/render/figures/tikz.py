"""Draws a figure in plain TikZ."""

from collections.abc import Callable, Iterator
from textwrap import fill

from symbayes.outcome import Figure, Prose
from symbayes.render.figures.preparing import Drawing, Look, Point, Trace, mark_outline, prepare

_WIDTH, _HEIGHT = 290, 115  # in points
_MARK_RADIUS = 1.7
_SWATCHES: dict[str, tuple[Point, ...]] = {
    "area": ((0, 0), (16, 0), (16, 6), (0, 6)),
    "stems": ((3, -1), (3, 6)),
    "marker": ((3, 3),),
}


def figure_tikz(figure: Figure, prose_latex: Callable[[Prose], str]) -> str:
    """The picture, then its legend as a paragraph. It belongs in a centred box."""
    drawing = prepare(figure)
    commands = [
        command
        for trace in drawing.back_to_front
        for path in trace.paths
        for command in _draw(trace, tuple((x * _WIDTH, y * _HEIGHT) for x, y in path))
    ]
    commands += (
        rf"\fill ({x * _WIDTH:.2f},{y * _HEIGHT:.2f}) circle[radius=1.3] "
        rf"node[right=2pt, font=\scriptsize, inner sep=0.3pt, fill=white] {{{prose_latex(label)}}};"
        for label, (x, y) in drawing.notes
    )
    body = "\n".join([*commands, *_axes(drawing, prose_latex)])
    entries = (f"{_swatch(trace)}~{prose_latex(trace.label)}" for trace in drawing.legend)
    legend = "\\penalty-5\\qquad\n".join(entries)
    picture = f"\\begin{{tikzpicture}}[x=1pt, y=1pt, line join=round]\n{body}\n\\end{{tikzpicture}}"
    return f"{picture}\\par\n{{\\small {legend}\\par}}" if legend else picture


def _axes(drawing: Drawing, prose_latex: Callable[[Prose], str]) -> Iterator[str]:
    yield rf"\draw[black!70] (0,{_HEIGHT}) -- (0,0) -- ({_WIDTH},0);"
    label = r"text=black, font=\footnotesize, inner sep=2pt"
    for place, text in drawing.x.ticks:
        shown = rf"\strut {prose_latex((text,))}" if drawing.x.has_names else f"${text}$"
        yield rf"\draw[black!70] ({place * _WIDTH:.2f},0) -- +(0,-3) node[below, {label}] {{{shown}}};"
    for place, text in drawing.y.ticks:
        yield rf"\draw[black!70] (0,{place * _HEIGHT:.2f}) -- +(-3,0) node[left, {label}] {{${text}$}};"
    margin = 7 + 5 * max((len(text) for _, text in drawing.y.ticks), default=0)
    yield rf"\node[below, font=\small] at ({_WIDTH / 2},-13) {{{prose_latex(drawing.x.label)}}};"
    yield rf"\node[rotate=90, above, font=\small] at (-{margin},{_HEIGHT / 2}) {{{prose_latex(drawing.y.label)}}};"


def _draw(trace: Trace, path: tuple[Point, ...]) -> Iterator[str]:
    look, line = trace.look, fill(_polyline(path), 118, break_on_hyphens=False)
    if trace.kind == "area":
        yield rf"\fill[color={_colour(look)}] {line} -- cycle;"
    elif trace.kind == "guide":
        yield rf"\draw[black!45, thin] {line};"
    elif trace.kind == "stems":
        yield rf"\draw[color={_colour(look)}, semithick] {line};"
    elif trace.kind != "marker":
        dashes = " ".join(f"{'off' if index % 2 else 'on'} {size}pt" for index, size in enumerate(look.dashes))
        style = f", dash pattern={dashes}" if dashes else ""
        yield rf"\draw[color={_colour(look)}, thick{style}] {line};"
    if trace.kind in ("stems", "marker"):
        yield _mark(look, *path[-1], _MARK_RADIUS * (1.4 if trace.kind == "marker" else 1))


def _mark(look: Look, x: float, y: float, radius: float) -> str:
    corners, is_hollow = mark_outline(look.mark)
    outline = _polyline(tuple((x + radius * dx, y + radius * dy) for dx, dy in corners))
    shape = f"{outline} -- cycle" if corners else f"({x:.2f},{y:.2f}) circle[radius={radius:.2f}]"
    return rf"\filldraw[color={_colour(look)}, semithick{', fill=white' if is_hollow else ''}] {shape};"


def _swatch(trace: Trace) -> str:
    commands = " ".join(_draw(trace, _SWATCHES.get(trace.kind, ((0, 3), (20, 3)))))
    return rf"\tikz[x=1pt, y=1pt, baseline=0.5pt]{{{commands}}}"


def _polyline(path: tuple[Point, ...]) -> str:
    return " -- ".join(f"({x:.2f},{y:.2f})" for x, y in path)


def _colour(look: Look) -> str:
    red, green, blue = bytes.fromhex(look.colour)
    return f"{{rgb,255:red,{red};green,{green};blue,{blue}}}"
