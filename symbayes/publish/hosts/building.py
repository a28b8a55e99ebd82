"""`build` on documents that other tools typeset."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from symbayes.errors import InputError, SymbayesError
from symbayes.publish.build import Builder
from symbayes.publish.hosts import HOW_TO_BUILD
from symbayes.publish.hosts.running import Run, RunPieces
from symbayes.publish.hosts.tex_source import OPENING, PACKAGE, RESULTS, TexSource
from symbayes.publish.outputs import OutputFolder, marked
from symbayes.publish.quizzes.answer_key import key_csv
from symbayes.sources.files import read_text


class HostBuilder(Builder):
    """Also takes LaTeX that loads our package, whose results go beside it, and says how to build Quarto's files."""

    def build(self, sources: Sequence[Path], anyway: Collection[Path] = ()) -> int:
        own, hosts, status = [], [], 0
        for path in sources:
            if path.suffix.lower() in HOW_TO_BUILD and path.exists():
                status = self._refuse(path, InputError(HOW_TO_BUILD[path.suffix.lower()]))
            elif path.suffix.lower() != ".tex":
                own.append(path)
            elif not _holds_results(path):
                try:
                    source = TexSource(str(path))
                except SymbayesError as error:
                    self.inputs.add(path)
                    status = self._refuse(path, error)
                    continue
                hosts += [source] if source.is_host else []
                own += [path] if source.has_directives or not source.is_host else []
        included = {Path(path).resolve() for source in hosts for path in source.files.paths[1:]}
        hosts = [source for source in hosts if Path(source.path).resolve() not in included]
        return max(status, super().build(own, anyway), *(self._build_host(source, sources) for source in hosts))

    def _build_host(self, source: TexSource, sources: Sequence[Path]) -> int:
        path = Path(source.path)
        others = [other for other in sources if not _holds_results(other)]
        folder = OutputFolder(str(path.parent), others, shared=[PACKAGE], remedy="move it")
        self.inputs.update(map(Path, source.files.paths), folder.inputs(path))
        if folder.is_current(path, self._fingerprint):
            self._listener.note(f"{path}: unchanged")
            return 0
        try:
            return self._run_host(source, folder)
        except SymbayesError as error:
            return self._refuse(path, error)
        except OSError as error:
            return self._refuse(path, folder.unwritable(error))

    def _run_host(self, source: TexSource, folder: OutputFolder) -> int:
        from symbayes.publish.hosts.tex_results import settings_of

        recipe, settings = self._recipe, settings_of(source)._replace(**self._recipe.overrides)
        if recipe.style != "handout" or recipe.has_quiz or self._needs_pdf:
            self._listener.warning(source.path, 0, "--style and --to do nothing for a document with its own class")
        variants, faults, done = range(1, max(recipe.variants, 1) + 1), source.outline.faults, list[Run]()
        if not faults:
            job = RunPieces(source.path, source.outline.pieces, settings, recipe.seed, variants)
            for run in self._submit(job, source.path).results():
                self.inputs.update(map(Path, run.inputs))
                done.append(run)
                self._listener.progress(source.path, len(done), len(variants))
            faults = done[-1].faults
        for fault in faults:
            self._listener.fault(*source.files.located(fault))
        if faults:
            if done and variants[1:] and done[-1].drawn:
                self._listener.note(f"{source.path}: that was variant {len(done)}, with {done[-1].drawn}")
            self._listener.note(f"{source.path}: not built")
            return max(fault.status for fault in faults)
        for line, text in dict.fromkeys(caveat for run in done for caveat in run.caveats):
            self._listener.warning(*source.files.place(line), text)
        if variants[1:] and not done[0].drawn:
            self._listener.warning(source.path, 0, "there is no `vary` line, so all variants are alike")
        read = {path: self._digest_as_read(path) for run in done for path in (*source.files.paths, *run.inputs)}
        files = dict(self._host_files(source, done, settings.width, read))
        folder.write(Path(source.path), files, "results", self._fingerprint, read)
        names = [*files] if len(files) <= 6 else [*files][:3] + [f"and {len(files) - 3} more files"]
        self._listener.note(f"{source.path}: wrote {', '.join(names)} beside it; compile it with LaTeX")
        return 0

    def _host_files(
        self, source: TexSource, done: list[Run], width: float, read: dict[str, str | None]
    ) -> Iterator[tuple[str, bytes]]:
        from symbayes.publish.hosts.tex_results import fingerprint, package, results_file, variant_file

        stem = Path(source.path).stem
        # A file that was saved during the build is not known to be the one that was read.
        fingerprints = {path: fingerprint(path) if known else "" for path, known in read.items()}
        results = [results_file(source, run, number, width, fingerprints) for number, run in enumerate(done, 1)]
        sheets = {stem, *(path.name.removesuffix(RESULTS) for path in source.folder.glob(f"*{RESULTS}"))}
        yield stem + RESULTS, marked(RESULTS[1:], results[0])
        yield PACKAGE, marked(PACKAGE, package(sheets))
        if self._recipe.variants:
            for number, text in enumerate(results, 1):
                yield (name := f"{stem}-{number:03}.tex"), marked(name, variant_file(source, name, text))
            yield f"{stem}-key.csv", key_csv(row for run in done for row in run.key).encode()


def _holds_results(path: Path) -> bool:
    """`build *.tex` names those too."""
    with suppress(InputError):
        return path.suffix == ".tex" and read_text(path).startswith(OPENING)
    return False
