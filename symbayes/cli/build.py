"""`symbayes build`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from symbayes.cli import report
from symbayes.cli.arguments import printing_options
from symbayes.cli.watching import Watcher
from symbayes.errors import InputError, SymbayesError
from symbayes.outcome import Outcome
from symbayes.publish.hosts.building import HostBuilder
from symbayes.publish.outputs import OutputFolder
from symbayes.publish.running.editions import Recipe
from symbayes.publish.running.finding import find_sources
from symbayes.publish.running.workers import Pool
from symbayes.sources.files import located, read_text, stamp_of

if TYPE_CHECKING:
    from symbayes.cli.preview import Preview

BAR_WIDTH = 24
GET_TEX = (
    "get TeX Live, MacTeX or MiKTeX (Debian, Ubuntu: apt install texlive-latex-extra texlive-fonts-recommended lmodern)"
)


class Console:
    """Reports a build. The progress bar is drawn only on a terminal."""

    def __init__(self) -> None:
        self.preview: Preview | None = None
        self._bar = ""

    def fault(self, file: str, outcome: Outcome) -> None:
        self.error(report.line_text(file, outcome))

    def error(self, text: str) -> None:
        self._clear()
        print(text, file=sys.stderr)
        if self.preview:
            self.preview.fault(text)

    def warning(self, file: str, line: int, text: str) -> None:
        self._clear()
        print(report.error_text(file, Outcome(line, "", error=f"warning: {text}")), file=sys.stderr)

    def made(self, source: Path, files: dict[str, bytes]) -> None:
        """The browser need not wait for the PDFs, as the output folder does."""
        if self.preview:
            self.preview.show(source, {name: data for name, data in files.items() if name.endswith(".html")})

    def note(self, text: str) -> None:
        self._clear()
        print(text, flush=True)

    def progress(self, label: str, done: int, total: int) -> None:
        self._clear()
        if total > 2 and done < total and sys.stderr.isatty():
            self._bar = f"{label[-36:]} [{'#' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done}/{total}"
            print(self._bar, end="\r", file=sys.stderr, flush=True)

    def _clear(self) -> None:
        if self._bar:
            print(" " * len(self._bar), end="\r", file=sys.stderr, flush=True)
            self._bar = ""


def build(options: Namespace, pool: Pool) -> int:
    console = Console()
    formats = options.to or _usual_formats(options.style, console)
    options.watch |= options.open
    if not options.watch:
        return _try_build(options, formats, pool, console, [])[0]
    if not options.open:
        return _watch(options, formats, pool, console)
    if "html" not in formats:
        console.error("--open shows the HTML page: add html to --to")
        return 2
    from symbayes.cli.preview import Preview

    with Preview() as console.preview:
        console.note(f"preview at {console.preview.address}")
        console.preview.open_browser()
        return _watch(options, formats, pool, console)


def _watch(options: Namespace, formats: tuple[str, ...], pool: Pool, console: Console) -> int:
    named = [Path(path) for path in (options.preamble, options.templates) if path]
    # The browser needs every page. Else the source saved last is likely to be edited next, and a worker should know it.
    anyway = _sources(options) if options.open else sorted(_sources(options), key=lambda it: stamp_of(it) or ())[-1:]
    inputs: set[Path] = set()
    while True:
        watcher = Watcher(lambda: [*_sources(options), *named])
        inputs, anyway = _try_build(options, formats, pool, console, anyway)[1] or inputs, []
        if console.preview:
            console.preview.finish(_sources(options))
        console.note("watching for changes; Ctrl-C stops")
        watcher.wait(inputs)


def _sources(options: Namespace) -> list[Path]:
    return find_sources(options.paths, Path(options.output))


def _usual_formats(style: str, console: Console) -> tuple[str, ...]:
    from symbayes.publish.formats.pdf import find_engine

    if style == "fragment":
        return ("tex", "html")
    if find_engine():
        return ("tex", "html", "pdf")
    console.note(f"no PDF, as TeX is not installed: {GET_TEX}")
    return ("tex", "html")


def _try_build(
    options: Namespace, formats: tuple[str, ...], pool: Pool, console: Console, anyway: list[Path]
) -> tuple[int, set[Path]]:
    """The exit status, and the files that were read beside the sources."""
    try:
        sources = _sources(options)
        recipe = _recipe(options, formats, sources)
        folder = OutputFolder(options.output, sources)
        builder = HostBuilder(pool, folder, recipe, options.timeout, bool(options.to), console, options.watch)
        return builder.build(sources, anyway), builder.inputs
    except SymbayesError as error:
        console.error(str(error))
        return 2, set()


def _recipe(options: Namespace, formats: tuple[str, ...], sources: list[Path]) -> Recipe:
    if not sources:
        raise located(
            InputError("there is no .bayes file here, nor a .md or .tex file with statements"), options.paths[0]
        )
    if Path(options.output).is_file():
        raise located(InputError("-o names a folder, and this is a file"), options.output)
    if options.style == "fragment" and "pdf" in formats:
        raise InputError("a fragment is no whole document, so it has no PDF: leave pdf out of --to")
    if options.templates and not Path(options.templates).is_dir():
        raise located(InputError("there is no such folder of templates"), options.templates)
    preamble = read_text(options.preamble) if options.preamble else ""
    overrides = printing_options(options)
    return Recipe(
        options.style, formats, overrides, options.variants or 0, options.seed or 0, options.templates, preamble
    )
