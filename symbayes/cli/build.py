"""`symbayes build`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from symbayes.cli import report
from symbayes.cli.arguments import printing_options
from symbayes.errors import InputError, SymbayesError
from symbayes.outcome import Outcome
from symbayes.publish.build import Builder
from symbayes.publish.outputs import OutputFolder
from symbayes.publish.running.editions import Recipe
from symbayes.publish.running.finding import find_sources
from symbayes.publish.running.workers import Pool
from symbayes.sources.files import located, read_text

SECONDS_BETWEEN_LOOKS = 0.25
BAR_WIDTH = 24
GET_TEX = (
    "get TeX Live, MacTeX or MiKTeX (Debian, Ubuntu: apt install texlive-latex-extra texlive-fonts-recommended lmodern)"
)


class Console:
    """Reports a build. The progress bar is drawn only on a terminal."""

    def __init__(self) -> None:
        self._bar = ""

    def fault(self, file: str, outcome: Outcome) -> None:
        self._clear()
        print((report.verdict_text if outcome.error is None else report.error_text)(file, outcome), file=sys.stderr)

    def warning(self, file: str, line: int, text: str) -> None:
        self.fault(file, Outcome(line, "", error=f"warning: {text}"))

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
    console, inputs = Console(), set[Path]()
    formats = options.to or _usual_formats(options.style, console)
    while True:
        began, before = time.time_ns(), _state(options, ())
        try:
            status, inputs = _build_once(options, formats, pool, console)
        except SymbayesError as error:
            print(error, file=sys.stderr)
            status = 2
        if not options.watch:
            return status
        console.note("watching for changes; Ctrl-C stops")
        # A file saved while the build ran counts as a change.
        now = time.time_ns()
        seen = {path: stamp for path, stamp in _stamps(inputs).items() if not began < stamp[0] < now} | before
        while _state(options, inputs) == seen:
            time.sleep(SECONDS_BETWEEN_LOOKS)
        time.sleep(SECONDS_BETWEEN_LOOKS / 4)  # for the editor to finish saving


def _usual_formats(style: str, console: Console) -> tuple[str, ...]:
    from symbayes.publish.formats.pdf import find_engine

    if style == "fragment":
        return ("tex", "html")
    if find_engine():
        return ("tex", "html", "pdf")
    console.note(f"no PDF, as TeX is not installed: {GET_TEX}")
    return ("tex", "html")


def _build_once(options: Namespace, formats: tuple[str, ...], pool: Pool, console: Console) -> tuple[int, set[Path]]:
    sources = find_sources(options.paths, Path(options.output))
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
    recipe = Recipe(
        options.style, formats, overrides, options.variants or 0, options.seed or 0, options.templates, preamble
    )
    builder = Builder(pool, OutputFolder(options.output, sources), recipe, options.timeout, bool(options.to), console)
    return builder.build(sources), builder.inputs


def _state(options: Namespace, inputs: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    if not options.watch:
        return {}
    named = [Path(path) for path in (options.preamble, options.templates) if path]
    return _stamps([*find_sources(options.paths, Path(options.output)), *named, *inputs])


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps[path] = (status.st_mtime_ns, status.st_size)
    return stamps
