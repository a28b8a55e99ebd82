"""Sets a document in a style and a format, through templates that a user may override."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from symbayes.errors import InputError, SymbayesError
from symbayes.publish import PAGE_FORMATS, STYLES
from symbayes.publish.formats.html import HtmlWriter
from symbayes.publish.formats.latex import LatexWriter
from symbayes.publish.formats.layout import lay_out
from symbayes.publish.formats.local_packages import package_options, without_comments
from symbayes.publish.formats.markdown import MarkdownWriter
from symbayes.publish.formats.slides import frames
from symbayes.publish.formats.templates import fill_template
from symbayes.publish.formats.typed_text import beyond_pdftex, cjk_fonts
from symbayes.publish.formats.writer import Writer
from symbayes.publish.running.document import Document, Section, is_report
from symbayes.publish.running.exam import questions_only, refuse_question_faults, with_room
from symbayes.publish.running.mark_scheme import with_mark_scheme
from symbayes.sources.content import Content, Node, plain_text

# A preamble that loads one of these with options would clash with our own, earlier, loading of it.
_LOADED_EARLY = ("amsmath", "graphicx", "xcolor", "microtype", "hyperref", "fontspec")


class Page(NamedTuple):
    text: str
    assets: dict[str, bytes]  # images that must lie beside it


class SectionText(NamedTuple):
    """An exercise or a part as a template sees it. Every string is already in the output's format."""

    label: str
    title: str
    points: str
    body: str  # empty for slides
    frames: tuple[str, ...]  # only for slides
    parts: tuple[SectionText, ...]


def typeset(document: Document, style: str = "handout", format: str = "tex", with_solutions: bool = True) -> Page:
    if style not in STYLES or format not in PAGE_FORMATS:
        raise InputError(f"the styles are {', '.join(STYLES)}, and the formats of pages {', '.join(PAGE_FORMATS)}")
    notice = _notice(document, with_solutions)
    if style == "exam" or not with_solutions:
        refuse_question_faults(document)
    if style == "exam":
        document = with_mark_scheme(document) if with_solutions else with_room(document)
    if not with_solutions:
        document = questions_only(document)
    writer = _writer(format, document.settings.width)
    try:
        values = _values(document, writer, style, with_solutions)
        values["notice"] = _text(notice, writer)
        text = fill_template(style, format, values, document.templates)
    except SymbayesError as error:
        error.file = error.file or document.path
        raise
    return Page(text, {} if format == "html" else writer.images)


def _writer(format: str, width: float) -> Writer:
    if format == "tex":
        return LatexWriter(width)
    return HtmlWriter() if format == "html" else MarkdownWriter()


def _values(document: Document, writer: Writer, style: str, with_solutions: bool) -> dict[str, Any]:
    titles = {"title": document.title, "subtitle": document.subtitle, "author": document.author, "date": document.date}
    values: dict[str, Any] = {name: _phrase(content, writer) for name, content in titles.items()}
    is_paper = style == "exam" and not with_solutions
    values |= {
        "style": style,
        "with_solutions": with_solutions,
        "name_box": [_text(field, writer) for field in document.settings.name_box if is_paper],
        "name": _text(plain_text(document.title) or Path(document.path).stem, writer),
        "variant": _text(document.variant, writer),
        "points": _points(document.points),
        "is_report": is_report(document.path),
        "detail": document.settings.detail,
        "exercises": [_exercise(exercise, writer, style) for exercise in document.exercises],
    }
    if isinstance(writer, LatexWriter):
        everything, preamble = repr(values), without_comments(document.preamble).strip()
        loaded = package_options(preamble)
        values |= {
            "preamble": preamble,
            "packages": loaded,
            "passed_options": {name: loaded[name] for name in _LOADED_EARLY if loaded.get(name)},
            "has_plots": writer.has_plots,
            "needs_unicode": beyond_pdftex(everything.replace("%", "")) is not None,
            "cjk_fonts": cjk_fonts(everything),
        }
    return values


def _exercise(exercise: Section, writer: Writer, style: str) -> SectionText:
    sections = (exercise, *exercise.parts)
    contents = [lay_out(section.content) for section in sections]
    slides: list[list[Content]] = [[] for _ in sections]
    if style == "slides":
        slides = frames([(_heading(section), content) for section, content in zip(sections, contents, strict=True)])
    own, *parts = (
        SectionText(
            section.label,
            _phrase(section.title, writer),
            _points(section.points),
            "" if style == "slides" else writer.finished(writer.body(content)),
            tuple(writer.finished(writer.blocks(slide)) for slide in its_slides),
            (),
        )
        for section, content, its_slides in zip(sections, contents, slides, strict=True)
    )
    return own._replace(parts=tuple(parts))


def _heading(part: Section) -> Content:
    """For a part that starts in the middle of a slide."""
    title = lay_out(part.title)
    stop = "." if title and not plain_text(title).endswith((".", "?", "!", ":")) else ""
    return (Node("text", 0, f"{part.label} " if title and part.label else part.label), *title, Node("text", 0, stop))


def _phrase(content: Content, writer: Writer) -> str:
    return writer.finished(writer.inline(lay_out(content)))


def _text(text: str, writer: Writer) -> str:
    return _phrase((Node("text", 0, text),), writer)


def _points(points: float | None) -> str:
    return "" if points is None else f"{points:.10g} point{'' if points == 1 else 's'}"


def _notice(document: Document, with_solutions: bool) -> str:
    """The count of a checked file's verdicts, or a warning that a handout is not sound."""
    if is_report(document.path) and with_solutions:
        counts = Counter(
            "not checked" if it.error else it.verdict for it in document.outcomes if it.error or it.verdict
        )
        return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) or "No claim was found."
    lines = sorted({outcome.line for outcome in document.outcomes if outcome.status})
    places = f"line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines))}"
    return f"Not sound: the source has an error or a failed check at {places}." if lines else ""
