"""Runs TeX on our LaTeX, in a scratch folder.

This is no sandbox. TeX Live 2026 ignores `openin_any`, so we also read TeX's list of the files that it opened. A
preamble that sets out to evade that list can.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from symbayes.errors import LimitExceeded, SymbayesError
from symbayes.publish.formats.typed_text import beyond_pdftex

MAX_TEX_SECONDS = 120
_MOST_RUNS = 3
_SOURCE_LINE = re.compile(r"(?<!\\)% line (\d+)$", re.M)
_RESTRICTIONS = {
    "openin_any": "p",
    "openout_any": "p",
    "shell_escape": "f",
    "TEXMFOUTPUT": "",
    "max_print_line": "2000",
}


class TexError(SymbayesError):
    """TeX is missing, or stopped. `line` is the line of the source that it had reached."""


class Compiled(NamedTuple):
    pdf: bytes
    log: str


def find_engine(tex: str = "") -> str | None:
    """The path of a TeX engine that can set this text."""
    names = ("xelatex",) if _needs_unicode(tex) else ("pdflatex", "xelatex")
    return next(filter(None, map(shutil.which, names)), None)


def compile_pdf(tex: str, assets: Mapping[str, bytes] | None = None, seconds: float = MAX_TEX_SECONDS) -> bytes:
    return run_tex(tex, assets, seconds).pdf


def run_tex(tex: str, assets: Mapping[str, bytes] | None = None, seconds: float = MAX_TEX_SECONDS) -> Compiled:
    engine = find_engine(tex)
    if engine is None:
        raise TexError(missing_engine(tex))
    with TemporaryDirectory(prefix="symbayes-") as name:
        folder = Path(name)
        for asset, data in (assets or {}).items():
            (folder / Path(asset).name).write_bytes(data)
        # TeX names the end of a frame or an argument as the place of an error, so it is made to log our lines.
        (folder / "page.tex").write_text(_SOURCE_LINE.sub(r"\\typeout{source line \1}%", tex), encoding="utf-8")
        for _ in range(_MOST_RUNS):
            log = _run_once(engine, folder, seconds)
            if "Rerun to get cross-references right" not in log:
                break
        return Compiled((folder / "page.pdf").read_bytes(), log)


def missing_engine(tex: str) -> str:
    if not _needs_unicode(tex):
        return "a PDF needs TeX: install TeX Live (https://tug.org/texlive) or MiKTeX"
    cause = beyond_pdftex(tex) or "fontspec"
    return f"{cause} needs a Unicode TeX engine: install XeLaTeX (on Debian and Ubuntu, texlive-xetex and fonts-cmu)"


def _needs_unicode(tex: str) -> bool:
    return bool(beyond_pdftex(tex) or re.search(r"^\\usepackage.*\{(?:fontspec|unicode-math|xeCJK)\}", tex, re.M))


def _run_once(engine: str, folder: Path, seconds: float) -> str:
    command = [engine, "-no-shell-escape", "-recorder", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    try:
        status = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | _RESTRICTIONS,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
        ).returncode
    except subprocess.TimeoutExpired:
        raise LimitExceeded(f"TeX did not finish within the limit of {seconds:g} seconds") from None
    path = folder / "page.log"
    log = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    if stray := next(_stray_inputs(engine, folder), None):
        raise TexError(
            f"the preamble or a template reads {stray}, which is outside TeX's own folders: paste its text in"
        )
    if status or not (folder / "page.pdf").exists():
        raise _failure(log, Path(engine).stem)
    return log


def _stray_inputs(engine: str, folder: Path) -> Iterator[Path]:
    """The files that TeX opened, other than ours and those of its installation."""
    listing, own = folder / "page.fls", _own_folders(engine)
    if not own or not listing.exists():
        return
    for name in dict.fromkeys(re.findall(rb"^INPUT ([^\r\n]+)", listing.read_bytes(), re.M)):
        path = Path(os.path.normpath(folder / os.fsdecode(name)))
        if path.name != "texmf.cnf" and not any(map(path.is_relative_to, (folder, folder.resolve(), *own))):
            yield path


@cache
def _own_folders(engine: str) -> tuple[Path, ...]:
    """Where TeX Live looks for packages, formats and fonts. Empty for a TeX that does not say."""
    finder = shutil.which("kpsewhich", path=os.path.dirname(engine))
    if finder is None:
        return ()
    searched = "TEXMF TEXINPUTS TEXFORMATS TEXFONTMAPS TFMFONTS T1FONTS TTFONTS OPENTYPEFONTS VARTEXFONTS"
    question = "--expand-braces=" + os.pathsep.join(f"${name}" for name in searched.split())
    answer = subprocess.run([finder, question], stdin=subprocess.DEVNULL, capture_output=True).stdout
    paths = (Path(os.path.normpath(path.strip().lstrip("!"))) for path in os.fsdecode(answer).split(os.pathsep))
    folders = {path for path in paths if path.is_absolute() and path.name}
    return tuple(folders) if any((path / "web2c").is_dir() for path in folders) else ()


def _failure(log: str, engine: str) -> TexError:
    found = re.search(r"^! ?(.*)\n((?:.*\n){0,12})", log, re.M)
    if not found:
        return TexError(f"{engine} wrote no PDF" + (": there is nothing to print" if "No pages" in log else ""))
    cause = found[1].removeprefix("LaTeX Error: ").rstrip(".")
    if character := re.match(r"Missing character: There is no (.+?) in font", cause):
        cause = f"the font has no {character[1]}; a preamble can choose another with \\setmainfont"
    elif package := re.match(r"File `(.+\.(?:sty|cls))' not found", cause):
        cause = f"{package[1]} is not installed"
    elif cause == "Undefined control sequence":
        cause = "".join(re.findall(r"\\[A-Za-z@]+", found[2].partition("\n")[0])[-1:]) + " is not defined"
    lines = re.findall(r"^source line (\d+)$", log[: found.start()], re.M)
    error = TexError(f"{engine} stopped{'' if lines else ' in the preamble or the template'}: {cause}")
    error.line = int(lines[-1]) if lines else None
    return error
