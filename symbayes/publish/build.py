"""Builds sources into the output folder. It runs in the parent, and hands the algebra to the pool."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

from symbayes.errors import InputError, SymbayesError
from symbayes.outcome import Outcome
from symbayes.publish import PAGE_FORMATS
from symbayes.publish.outputs import OutputFolder, digest, file_digest, marked
from symbayes.publish.quizzes import quiz
from symbayes.publish.quizzes.answer_key import key_csv
from symbayes.publish.running.document import is_report
from symbayes.publish.running.editions import Edition, MakeEdition, Printable, Recipe
from symbayes.publish.running.finding import SUFFIXES
from symbayes.publish.running.remembering import Remembering
from symbayes.publish.running.variants import ChooseSeeds, FindModels
from symbayes.publish.running.workers import Job, Pool, Task


class Listener(Protocol):
    def fault(self, file: str, outcome: Outcome) -> None: ...
    def warning(self, file: str, line: int, text: str) -> None: ...
    def note(self, text: str) -> None: ...
    def progress(self, label: str, done: int, total: int) -> None: ...
    def made(self, source: Path, files: dict[str, bytes]) -> None: ...


class Builder:
    """`needs_pdf` is false where the user did not ask for PDFs, and they are made only if TeX is there.

    Where more builds will follow, the workers should remember their results: `is_watched`.
    """

    def __init__(
        self,
        pool: Pool,
        folder: OutputFolder,
        recipe: Recipe,
        timeout: float,
        needs_pdf: bool,
        listener: Listener,
        is_watched: bool = False,
    ) -> None:
        self.inputs: set[Path] = set()
        self._pool = pool
        self._folder = folder
        self._recipe = recipe
        self._timeout = timeout
        self._needs_pdf = needs_pdf
        self._listener = listener
        self._is_watched = is_watched
        self._began = time.time()
        templates = sorted(Path(recipe.templates).rglob("*")) if recipe.templates else []
        self.inputs.update(templates)
        known = [(path.name, file_digest(path)) for path in templates]
        self._fingerprint = digest(repr((recipe, known, _own_code())).encode())

    def build(self, sources: Sequence[Path], anyway: Collection[Path] = ()) -> int:
        """Build each source that has changed, and those that are wanted `anyway`, and give the exit status."""
        stale = [source for source in sources if source in anyway or not self._is_current(source)]
        if len(stale) > 3 or (stale and self._recipe.variants > 3):
            self._pool.hurry()
        # Every source goes to the pool before any is waited for.
        first_tasks = [self._submit(self._first_job(source), source) for source in stale]
        return max(map(self._build_one, stale, first_tasks), default=0)

    def _is_current(self, source: Path) -> bool:
        self.inputs.update(self._folder.inputs(source))
        if self._folder.is_current(source, self._fingerprint):
            self._listener.note(f"{source}: unchanged")
            return True
        return False

    def _submit(self, job: Job, topic: object = None) -> Task:
        return self._pool.submit(Remembering(job) if self._is_watched else job, self._timeout, topic)

    def _has_variants(self, source: Path) -> bool:
        return bool(self._recipe.variants) and not is_report(str(source))

    def _first_job(self, source: Path) -> Job:
        if self._has_variants(source):
            return FindModels(str(source))
        return MakeEdition(str(source), self._folder.name_for(source), self._recipe)

    def _build_one(self, source: Path, first: Task) -> int:
        try:
            if source.suffix.lower() not in SUFFIXES and source.exists():
                raise InputError("a source is a .bayes, .md or .tex file")
            tasks = self._variant_tasks(source, first) if self._has_variants(source) else [first]
            editions = list(self._editions(source, tasks))
            status = max((fault.status for fault in editions[-1].faults), default=0)
            if status and not is_report(str(source)):
                self._listener.note(f"{source}: not built")
            else:
                self._write(source, editions, is_sound=not status)
            return status
        except SymbayesError as error:
            return self._refuse(source, error)
        except OSError as error:
            return self._refuse(source, self._folder.unwritable(error))

    def _refuse(self, path: Path, error: SymbayesError) -> int:
        fault = Outcome(error.line or 0, "", error=error.message, column=error.column, excerpt=error.excerpt)
        self._listener.fault(error.file or str(path), fault)
        return 2

    def _variant_tasks(self, source: Path, finding: Task) -> list[Task]:
        path, wanted = str(source), self._recipe.variants
        models = list(finding.results())
        choices = {
            number: self._submit(ChooseSeeds(path, model, number, self._recipe.seed, wanted))
            for number, model in enumerate(models)
            if model
        }
        seeds = [list(choices[number].results()) if number in choices else [0] for number in range(len(models))]
        if not choices and wanted > 1:
            self._listener.warning(path, 0, "there is no `vary` line, so all variants are alike")
        name, build = self._folder.name_for(source), (path, self._began)
        return [
            self._submit(
                MakeEdition(
                    path, f"{name}-{k + 1:03}", self._recipe, str(k + 1), tuple(s[k % len(s)] for s in seeds), build
                ),
                (source, k),
            )
            for k in range(wanted)
        ]

    def _editions(self, source: Path, tasks: list[Task]) -> Iterator[Edition]:
        """Up to the first with a fault: the others would mostly repeat it."""
        try:
            for number, task in enumerate(tasks, 1):
                self._listener.progress(str(source), number - 1, len(tasks))
                (edition,) = task.results()
                self.inputs.update(map(Path, edition.inputs))
                for fault in edition.faults:
                    self._listener.fault(str(source), fault)
                yield edition
                if edition.faults:
                    if edition.drawn and len(tasks) > 1:
                        self._listener.note(f"{source}: that was variant {number}, with {edition.drawn}")
                    return
        finally:
            self._listener.progress(str(source), len(tasks), len(tasks))
            for task in tasks:
                task.is_cancelled = True

    def _write(self, source: Path, editions: list[Edition], is_sound: bool) -> None:
        name = self._folder.name_for(source)
        for line, text in dict.fromkeys(warning for edition in editions for warning in edition.warnings):
            self._listener.warning(str(source), line, text)
        files = {file: content for edition in editions for file, content in edition.files.items()}
        self._listener.made(source, files)
        files |= self._quizzes(source, name, editions)
        if self._has_variants(source):
            files[f"{name}-key.csv"] = key_csv(row for edition in editions for row in edition.key).encode()
        printables = [printable for edition in editions for printable in edition.printables]
        files |= dict(self._pdfs(source, printables))
        is_complete = is_sound and all(printable.name in files for printable in printables)
        inputs = [str(source), *(path for edition in editions for path in edition.inputs)]
        outdated = self._old_handouts(source, files) if self._recipe.style == "exam" else []
        self._folder.write(
            source,
            files,
            self._recipe.style,
            self._fingerprint if is_complete else "",
            {path: self._digest_as_read(path) for path in inputs},
            outdated,
        )
        self._listener.note(f"{source}: wrote {_listed(self._folder.path, list(files))}")
        for file in outdated:
            self._listener.note(f"{source}: removed {self._folder.path / file}, which showed the solutions")

    def _digest_as_read(self, path: str) -> str | None:
        """A file saved during the build may differ from what was read, so it must not count as built."""
        with suppress(OSError):
            if self._began <= os.stat(path).st_mtime <= time.time():
                return None
        return file_digest(path)

    def _quizzes(self, source: Path, name: str, editions: list[Edition]) -> dict[str, bytes]:
        if not self._recipe.has_quiz:
            return {}
        from symbayes.publish.quizzes.moodle import mark_scale, moodle_xml
        from symbayes.publish.quizzes.qti import qti_package

        title, groups = editions[0].title or name, quiz.grouped(edition.questions for edition in editions)
        if not groups:
            raise InputError("no exercise has a numeric answer, so there is no quiz to write")
        files: dict[str, bytes] = {}
        if "moodle" in self._recipe.formats:
            files[f"{name}-moodle.xml"] = marked("moodle.xml", moodle_xml(title, groups))
            if (scale := mark_scale(groups)) > 1:
                self._listener.note(f"{source}: in Moodle a point is {scale} marks, as a gap's weight is an integer")
        if "qti" in self._recipe.formats:
            files[f"{name}-qti.zip"] = qti_package(title, groups)
        return files

    def _pdfs(self, source: Path, printables: list[Printable]) -> Iterator[tuple[str, bytes]]:
        if not printables:
            return
        from symbayes.publish.formats.pdf import compile_pdf, find_engine, missing_engine

        unset = next((printable.tex for printable in printables if not find_engine(printable.tex)), None)
        if unset and not self._needs_pdf:
            self._listener.warning(str(source), 0, f"no PDF: {missing_engine(unset)}")
            return
        threads = ThreadPoolExecutor(os.cpu_count())
        try:
            pdfs = threads.map(lambda printable: compile_pdf(printable.tex, printable.images), printables)
            for done, (printable, pdf) in enumerate(zip(printables, pdfs, strict=True), 1):
                self._listener.progress(f"{source}, PDF", done, len(printables))
                yield printable.name, pdf
        finally:
            threads.shutdown(cancel_futures=True)

    def _old_handouts(self, source: Path, files: Iterable[str]) -> list[str]:
        """NAME.html from a handout build, beside the exam's NAME.tex, would pass for a sheet without solutions."""
        sheets = {Path(file).stem for file in files if file.endswith((*PAGE_FORMATS, "pdf"))}
        others = {f"{sheet}.{kind}" for sheet in sheets for kind in (*PAGE_FORMATS, "pdf")}
        return [file for file in sorted(others.difference(files)) if self._folder.is_handout(source, file)]


def _listed(folder: Path, names: list[str]) -> str:
    if len(names) > 6:
        return f"{len(names)} files in {folder}"
    return ", ".join(str(folder / name) for name in names)


@cache
def _own_code() -> list[tuple[str, int, int]]:
    paths = sorted(path for path in Path(__file__).parents[1].rglob("*.*") if path.suffix != ".pyc")
    return [(path.name, (status := path.stat()).st_size, status.st_mtime_ns) for path in paths]
