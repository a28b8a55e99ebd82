"""The pandoc filter: puts results in the place of blocks and queries, and takes the solutions off a question sheet."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from symbayes.errors import InputError, SymbayesError
from symbayes.outcome import Outcome, Settings
from symbayes.publish import DEFAULT_TIMEOUT, MAX_TIMEOUT, MAX_VARIANTS
from symbayes.publish.hosts import tex
from symbayes.publish.hosts.markdown_places import Places
from symbayes.publish.hosts.pandoc_maths import portable_maths
from symbayes.publish.hosts.pandoc_source import IN_MATHS, PandocSource
from symbayes.publish.hosts.pandoc_tree import Element, as_content, elements, is_comment, kind, text_of
from symbayes.publish.hosts.pandoc_writer import PandocWriter, div, element
from symbayes.publish.hosts.pieces import chosen_settings, refuse_unknown, whole_number
from symbayes.publish.hosts.running import Run, RunPieces, unlabelled
from symbayes.publish.running.exam import LEAK
from symbayes.publish.running.workers import Pool
from symbayes.render.escape import latex_text
from symbayes.sources.content import Content, walk
from symbayes.sources.front_matter import CHOICES
from symbayes.sources.solution_marks import doubts, names_solution

_AT_TOP = ("solutions", "seed", *CHOICES)  # Quarto has a `variant` of its own
_OPTIONS = (*_AT_TOP, "variant", "label", "width", "timeout")
_SOLUTIONS_KEY = re.compile(r"(?:show[-_]?)?(?:solution|answer)s?", re.I)
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WIDTHS = {"beamer": 29, "latex": 38}  # ems
_USUAL_WIDTH = 35
_SLIDES = ("beamer", "revealjs", "slidy", "pptx")
_NEEDS_TIKZ = r"\ifdefined\tikz\else\errmessage{symbayes: a plot needs the package tikz in the header}\fi"


class Options(NamedTuple):
    settings: Settings
    with_solutions: bool
    seed: int
    variant: int
    label: str
    timeout: int


class Filter:
    """`has_closed_preamble`: pandoc was given a header of its own, and so drops the document's `header-includes`."""

    def __init__(self, document: dict[str, Any], format: str, source: str, has_closed_preamble: bool) -> None:
        self.document = document
        self.faults: list[Outcome] = []
        self.warnings: list[Outcome] = []
        self._format = format
        self._has_closed_preamble = has_closed_preamble
        self._places = Places(_as_written(source))
        self.files = self._places.files

    def run(self) -> None:
        """The document is whole only if there are no faults."""
        try:
            source = PandocSource(self.document["blocks"], self._places)
            options = self._options(has_pieces=bool(source.outline.pieces))
            self.faults += source.outline.faults
            run = self._results(source, options) if source.outline.pieces and not self.faults else None
        except SymbayesError as error:
            self.faults.append(Outcome(error.line or 0, "", error=error.message))
            return
        if not options.with_solutions:
            self.document["blocks"] = _replaced(self.document["blocks"], dict.fromkeys(source.solutions, []))
            self.faults += doubts(as_content(self.document["blocks"], self._places.prose))
            self.document["blocks"] = _without_comments(self.document["blocks"])
        if run and not self.faults:
            self._fill(source, run, options)

    def _options(self, has_pieces: bool) -> Options:
        meta = self.document["meta"]
        own = meta.get("symbayes", element("MetaMap", {}))
        try:
            if kind(own) != "MetaMap":
                raise InputError("symbayes takes options on the lines under it, such as `solutions: false`")
            typed = {key: _typed(value) for key, value in own["c"].items()}
            # A near miss of the key must not leave the solutions on the sheet.
            if any(_SWITCH.get(_typed(meta[key]).lower()) is False for key in meta if _SOLUTIONS_KEY.fullmatch(key)):
                typed["solutions"] = "false"
            typed |= {key: _typed(meta[key]) for key in _AT_TOP if key in meta}
            typed |= {key.removeprefix("symbayes-"): _typed(meta[key]) for key in meta if key.startswith("symbayes-")}
            refuse_unknown(typed, _OPTIONS)
            if has_pieces and "solutions" not in typed:
                _refuse_own_switch(meta)
            if typed.setdefault("solutions", "true").lower() not in _SWITCH:
                raise InputError(f"solutions must be true or false, not {typed['solutions'] or 'empty'}")
            return Options(
                chosen_settings(typed, _WIDTHS.get(self._format, _USUAL_WIDTH)),
                _SWITCH[typed["solutions"].lower()],
                whole_number(typed, "seed", 0, -(2**63), 2**63),
                whole_number(typed, "variant", 1, 1, MAX_VARIANTS),
                typed.get("label", "Solution."),
                whole_number(typed, "timeout", DEFAULT_TIMEOUT, 1, MAX_TIMEOUT),
            )
        except InputError as error:
            raise InputError(f"in the metadata, {error.message}") from None

    def _results(self, source: PandocSource, options: Options) -> Run:
        variants = range(options.variant, options.variant + 1)
        job = RunPieces(self.files.paths[0], source.outline.pieces, options.settings, options.seed, variants)
        with Pool() as pool:
            runs: list[Run] = list(pool.submit(job, options.timeout).results())
        (run,) = runs
        self.faults += run.faults
        for piece, result in zip(source.outline.pieces, run.results, strict=False):
            if piece.is_inline and not (options.with_solutions or piece.within or result.is_given):
                self.faults.append(Outcome(piece.line, "", error=LEAK))
        self.warnings += (Outcome(line, "", error=f"warning: {text}") for line, text in run.caveats)
        return run

    def _fill(self, source: PandocSource, run: Run, options: Options) -> None:
        filled: dict[int, list[Element]] = {}
        values: dict[int, list[str]] = defaultdict(list)
        blocks: list[Content] = []
        for piece, home, slide, result in zip(
            source.outline.pieces, source.homes, source.slides, run.results, strict=True
        ):
            content = result.whole if options.with_solutions else result.question
            if piece.is_inline:
                values[id(home)].append(portable_maths(content[0].text, self._format))
                filled[id(home)] = [_with_values(home, values[id(home)])]
                continue
            blocks.append(unlabelled(content) if piece.within == "solution" or self._format in _SLIDES else content)
            filled[id(home)] = self._block(blocks[-1], options) if content else []
            if self._format == "revealjs" and slide and "scrollable" not in slide["c"][1][1]:
                slide["c"][1][1].append("scrollable")
        self.document["blocks"] = _replaced(self.document["blocks"], filled)
        if self._format in ("latex", "beamer") and blocks:
            self._add_preamble(any(node.kind == "figure" for content in blocks for node in walk(content)), options)

    def _block(self, content: Content, options: Options) -> list[Element]:
        if self._format in ("latex", "beamer"):
            latex = tex.block_tex(content, options.settings.width)
            guard = _NEEDS_TIKZ if self._has_closed_preamble and "tikzpicture" in latex else ""
            return [element("RawBlock", "latex", f"{guard}\\begin{{bayesresults}}\n{latex}\n\\end{{bayesresults}}")]
        blocks = PandocWriter(self._format, options.settings.width, options.label).write(content)
        return [div("bayes-results", "font-size:.7em" if self._format == "revealjs" else "", blocks)]

    def _add_preamble(self, has_plots: bool, options: Options) -> None:
        meta = self.document["meta"]
        label = f"\\textbf{{{latex_text(options.label)}}}\\enspace" if options.label else ""
        macros = f"\\providecommand{{\\bayessolutionlabel}}{{{label}}}\n{tex.macros()}"
        if self._has_closed_preamble:
            meta["graphics"] = meta["tables"] = element("MetaBool", True)  # which make pandoc load their packages
            self.document["blocks"].insert(0, element("RawBlock", "latex", macros))
            return
        packages = f"\\usepackage{{amsmath,array,booktabs,graphicx,xcolor{',tikz' if has_plots else ''}}}\n"
        theirs = meta.get("header-includes", element("MetaList", []))
        ours = element("MetaBlocks", [element("RawBlock", "latex", packages + macros)])
        meta["header-includes"] = element(
            "MetaList", [*(theirs["c"] if kind(theirs) == "MetaList" else [theirs]), ours]
        )


def _refuse_own_switch(meta: dict[str, Element]) -> None:
    """The author's own switch would take their solutions off the sheet, and leave ours on it."""
    params = meta["params"]["c"] if kind(meta.get("params")) == "MetaMap" else {}
    for key in filter(names_solution, params):
        raise InputError(
            f'a filter cannot see the value that the parameter {key} is run with: add solutions: "`r params${key}`", '
            "or say solutions: true or false"
        )
    for key in filter(names_solution, meta):
        if _typed(meta[key]).lower() in _SWITCH and not _SOLUTIONS_KEY.fullmatch(key):
            raise InputError(f"{key} does not switch the solutions of symbayes: say solutions: true or false as well")


def _as_written(source: str) -> str:
    """R Markdown gives pandoc the file that knitr has made."""
    path = Path(source)
    stem = re.sub(r"\.(?:knit|utf8)\.md$", "", path.name)
    originals = (path.with_name(stem + suffix) for suffix in (".Rmd", ".rmd") if stem != path.name)
    path = next(filter(Path.is_file, originals), path)
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _typed(value: Element) -> str:
    return str(value["c"]).lower() if value["t"] == "MetaBool" else text_of(value).strip()


def _with_values(home: Element, values: list[str]) -> Element:
    if home["t"] == "Code":
        return element("Math", element("InlineMath"), values[0])
    waiting: Iterator[str] = iter(values)
    return element("Math", home["c"][0], IN_MATHS.sub(lambda _: f"{{{next(waiting, '')}}}", home["c"][1]))


def _replaced(value: Any, by_id: dict[int, list[Element]]) -> Any:
    """Elements that stay keep their `id`."""
    if isinstance(value, list):
        return [new for item in value for new in (by_id[id(item)] if id(item) in by_id else [_replaced(item, by_id)])]
    if kind(value) and "c" in value:
        value["c"] = _replaced(value["c"], by_id)
    return value


def _without_comments(blocks: list[Element]) -> Any:
    """Pandoc copies them into a page's source. Quarto's own mark the files of a book."""
    comments = (each for each in elements(blocks) if is_comment(each) and "quarto-" not in each["c"][1])
    return _replaced(blocks, {id(comment): [] for comment in comments})
