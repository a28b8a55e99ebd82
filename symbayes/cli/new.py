"""`symbayes new`."""

import shlex
import sys
from pathlib import Path


def new(name: str) -> int:
    path = Path(name)
    if path.is_dir():
        path /= "sheet.md"
    elif path.suffix.lower() in (".bayes", ".tex"):
        print(f"{path}: the starter sheet is Markdown: name it {path.stem}.md", file=sys.stderr)
        return 2
    elif path.suffix.lower() != ".md":
        path = path.with_name(f"{path.name}.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(Path(__file__).with_name("starter.md").read_bytes())
    except FileExistsError:
        print(f"{path}: this file exists, and is left as it is; give another name", file=sys.stderr)
        return 2
    print(f"wrote {path}; build it with: symbayes build {shlex.quote(str(path))}")
    return 0
