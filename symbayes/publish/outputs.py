"""The output folder: writes files whole or not at all, and only over files that are ours and unedited.

A text file is known by its last line, which holds a digest of the rest, so it is still known in a fresh clone. The
folder's record knows the other files, and what each build was made from. Losing it loses nothing else.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from symbayes.errors import InputError

RECORD = ".symbayes.json"
_NOTE = "Built by symbayes: edit the source, not this file."
_MARKS = dict.fromkeys((".tex", ".sty"), "% {}\n") | dict.fromkeys((".html", ".md", ".xml"), "<!-- {} -->\n")
_MARK = re.compile(rb"^(?:%|<!--) " + re.escape(_NOTE.encode()) + rb" (\w+)(?: -->)?\n", re.M)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def file_digest(path: str | Path) -> str | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


def marked(name: str, content: str) -> bytes:
    mark = _MARKS.get(os.path.splitext(name)[1])
    if mark is None:
        return content.encode()
    body = (content.replace("\r\n", "\n").rstrip("\n") + "\n").encode()
    return body + mark.format(f"{_NOTE} {digest(body)}").encode()


def has_mark(data: bytes) -> bool:
    return _NOTE.encode() in data


def is_unedited(data: bytes) -> bool:
    data = data.replace(b"\r\n", b"\n")  # as Git may check it out
    return any(
        mark.end() == len(data) and mark[1].decode() == digest(data[: mark.start()]) for mark in _MARK.finditer(data)
    )


class OutputFolder:
    """`shared` names files that any source may write. `remedy` is for a file that stands in the way."""

    def __init__(
        self, path: str, sources: Iterable[Path], shared: Iterable[str] = (), remedy: str = "move it, or use another -o"
    ) -> None:
        self.path = Path(path)
        self._shared = set(shared)
        self._remedy = remedy
        self._sources = {source.resolve() for source in sources}
        self._record: dict[str, Any] = {"files": {}, "builds": {}, "names": {}}
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = json.loads((self.path / RECORD).read_bytes())
            self._record = {part: dict(stored[part]) for part in self._record}

    def name_for(self, source: Path) -> str:
        """The source's stem, unless another source that still exists has taken it."""
        owner, names = self._owner(source), self._record["names"]
        if owner not in names:
            taken = {name.casefold() for other, name in names.items() if (self.path / other).resolve().exists()}
            stem, folder, kind = source.stem, source.resolve().parent.name, source.suffix.lstrip(".")
            beside = any(Path(other).with_suffix("") == Path(owner).with_suffix("") for other in names)
            qualified = f"{stem}-{kind}" if beside else f"{folder}-{stem}"
            choices = (stem, qualified, *(f"{qualified}-{k}" for k in range(2, len(taken) + 3)))
            names[owner] = next(name for name in choices if name.casefold() not in taken)
        return str(names[owner])

    def is_current(self, source: Path, recipe: str) -> bool:
        """Whether the last build had this recipe, and its inputs and outputs are as it left them."""
        build = self._record["builds"].get(self._owner(source))
        if build is None or build["recipe"] != recipe:
            return False
        return all(file_digest((self.path / name).resolve()) == known for name, known in build["digests"].items())

    def inputs(self, source: Path) -> list[Path]:
        build = self._record["builds"].get(self._owner(source), {})
        return [(self.path / name).resolve() for name in build.get("inputs", ())]

    def write(
        self,
        source: Path,
        files: dict[str, bytes],
        style: str,
        recipe: str,
        inputs: dict[str, str | None],
        outdated: Iterable[str] = (),
    ) -> None:
        """Write the files and remove the `outdated`, or do nothing. `inputs` are the digests of their sources."""
        owner = self._owner(source)
        changed = {name: data for name, data in files.items() if file_digest(self.path / name) != digest(data)}
        for name in changed:
            if objection := self._objection(name, owner):
                raise InputError(f"{self.path / name} {objection}, so nothing is written; {self._remedy}")
        written = {name: digest(data) for name, data in files.items()}
        read = {self._owner(Path(path)): known for path, known in inputs.items()}
        record = {
            "files": self._record["files"] | {name: [owner, known, style] for name, known in written.items()},
            "builds": self._record["builds"]
            | {owner: {"recipe": recipe, "inputs": [*read], "digests": read | written}},
            "names": self._record["names"],
        }
        self._replace(changed, outdated, json.dumps(record, indent=1).encode(), f".{digest(owner.encode())}.")
        self._record = record

    def unwritable(self, error: OSError) -> InputError:
        return InputError(f"cannot write to {self.path}: {error.strerror or error}")

    def is_handout(self, source: Path, name: str) -> bool:
        """Whether the file was built from this source in another style than `exam`, and has not been edited."""
        style = self._record["files"].get(name, [None])[-1]
        return style != "exam" and (self.path / name).is_file() and not self._objection(name, self._owner(source))

    def _owner(self, source: Path) -> str:
        try:
            return Path(os.path.relpath(source.resolve(), self.path.resolve())).as_posix()
        except ValueError:  # on another drive
            return source.resolve().as_posix()

    def _objection(self, name: str, owner: str) -> str | None:
        path = self.path / name
        if not os.path.lexists(path):
            return None
        if path.resolve() in self._sources:
            return "is a source"
        if path.is_symlink() or not path.is_file():
            return "was not written by symbayes"
        data = path.read_bytes()
        last_owner, known, _ = self._record["files"].get(name, (owner, None, None))
        if known != digest(data) and not is_unedited(data):
            return "has been edited since it was built" if known or has_mark(data) else "was not written by symbayes"
        if last_owner != owner and name not in self._shared and (self.path / last_owner).resolve().exists():
            return f"was built from {os.path.normpath(self.path / last_owner)}"
        return None

    def _replace(self, files: dict[str, bytes], outdated: Iterable[str], record: bytes, prefix: str) -> None:
        """Every old file leaves, then the record changes, then the new files come.

        So a kill at any moment leaves files of one build only, all known to the record. A full disk shows while the
        drafts are written, and any other failure is undone. The names of scratch files start with `prefix`.
        """
        scratch = (self.path / f"{prefix}{os.getpid()}.{k}.draft" for k in count())

        def drafted(data: bytes) -> Path:
            (draft := next(scratch)).write_bytes(data)
            return draft

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            kept = self.path / RECORD
            new_record, old_record = drafted(record), drafted(json.dumps(self._record, indent=1).encode())
            arrivals = [(drafted(data), self.path / name) for name, data in files.items()]
            departures = [(path, next(scratch)) for name in (*outdated, *files) if (path := self.path / name).exists()]
            with ExitStack() as undo:
                for origin, target in (*departures, (new_record, kept), *arrivals):
                    os.replace(origin, target)
                    undo.callback(os.replace, *((old_record, kept) if target == kept else (target, origin)))
                undo.pop_all()
        finally:
            for draft in self.path.glob(f"{prefix}*.draft"):  # and any that a killed build left
                with suppress(OSError):
                    draft.unlink()
