import os
import shutil
from pathlib import Path

import pytest

from symbayes.errors import InputError
from symbayes.publish.outputs import RECORD, OutputFolder, file_digest, marked
from symbayes.publish.running.finding import find_sources


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(name, text=""):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write(source, files, output="out"):
    contents = {name: marked(name, content) for name, content in files.items()}
    OutputFolder(output, [source]).write(source, contents, "handout", "recipe", {str(source): file_digest(source)})


def snapshot(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_our_text_is_known_in_a_fresh_clone(ending):
    source = touch("a.md")
    write(source, {"a.tex": "old"})
    Path("out", RECORD).unlink()
    Path("out/a.tex").write_bytes(Path("out/a.tex").read_bytes().replace(b"\n", ending))
    write(source, {"a.tex": "new"})
    assert Path("out/a.tex").read_text().startswith("new\n%")


@pytest.mark.parametrize("name", ["a.tex", "a.html", "a.pdf", "a-key.csv"])
@pytest.mark.parametrize("edit", [lambda data: b"mine" + data, lambda data: data + b"mine\n"])
def test_an_edited_file_stops_the_whole_write(name, edit):
    source = touch("a.md")
    write(source, {"first.tex": "old", name: "old"})
    Path("out", name).write_bytes(edit(Path("out", name).read_bytes()))
    before = snapshot()
    with pytest.raises(InputError, match="has been edited"):
        write(source, {"first.tex": "new", name: "new"})
    assert snapshot() == before


def test_sources_strangers_and_links_are_never_replaced():
    source = touch("a.md", "source")
    touch("a.tex", "mine")
    Path("a.html").symlink_to(touch("elsewhere", "linked"))
    for name, cause in [("a.md", "is a source"), ("a.tex", "not written by"), ("a.html", "not written by")]:
        with pytest.raises(InputError, match=cause):
            write(source, {name: "new"}, output=".")
    assert snapshot(".") == {"a.md": b"source", "a.tex": b"mine", "a.html": b"linked", "elsewhere": b"linked"}


def test_a_full_disk_leaves_the_last_good_files(monkeypatch):
    source = touch("a.md")
    write(source, {"a.tex": "old", "a.html": "old"})
    before, write_bytes = snapshot(), Path.write_bytes

    def until_full(path, data):
        write_bytes(path, data[:2])
        if data.startswith(b"second"):
            raise OSError("no space left")

    monkeypatch.setattr(Path, "write_bytes", until_full)
    with pytest.raises(OSError):
        write(source, {"a.tex": "first", "a.html": "second"})
    assert snapshot() == before


PAPERS = ("a.tex", "a.pdf", "a-solutions.tex", "a-solutions.pdf")


def test_a_kill_at_any_rename_leaves_one_build_and_blocks_nothing(monkeypatch):
    source = touch("a.md")
    write(source, dict.fromkeys(PAPERS, "old"))
    moments, replace = [], os.replace

    def watched(origin, target):
        replace(origin, target)
        moments.append(shutil.copytree("out", f"killed-{len(moments)}"))

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", watched)
        write(source, dict.fromkeys(PAPERS, "new"))
    assert len(moments) > len(PAPERS)
    for folder in moments:
        left = [data[:3] for name, data in snapshot(folder).items() if name in PAPERS]
        assert len(set(left)) <= 1
        assert OutputFolder(folder, [source]).is_current(source, "recipe") == (len(left) == len(PAPERS))
        write(source, dict.fromkeys(PAPERS, "next"), folder)
        assert set(snapshot(folder)) == {*PAPERS, RECORD}


@pytest.mark.parametrize("failing", range(9))
def test_a_failed_rename_is_undone(monkeypatch, failing):
    source = touch("a.md")
    write(source, dict.fromkeys(PAPERS, "old"))
    before, replace, calls = snapshot(), os.replace, iter(range(99))

    def locked(origin, target):
        if next(calls) == failing:
            raise PermissionError("open in a viewer")
        replace(origin, target)

    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(PermissionError):
        write(source, dict.fromkeys(PAPERS, "new"))
    assert snapshot() == before


def test_sources_of_one_name_keep_apart_from_run_to_run():
    sources = [touch(name) for name in ("one/sheet.md", "two/sheet.md", "one/sheet.bayes", "x/two/Sheet.md")]
    for order in (sources, sources[::-1]):
        names = {}
        for source in order:
            folder = OutputFolder("out", [source])
            names[source] = folder.name_for(source)
            folder.write(source, {f"{names[source]}.tex": marked("a.tex", str(source))}, "handout", "", {})
        assert [names[source] for source in sources] == ["sheet", "two-sheet", "sheet-bayes", "two-Sheet-2"]


def test_another_source_s_output_is_not_replaced():
    write(touch("a.md"), {"a-solutions.tex": "of a"})
    with pytest.raises(InputError, match=r"was built from a\.md"):
        write(touch("a-solutions.md"), {"a-solutions.tex": "its own"})


def test_a_damaged_record_only_costs_a_rebuild():
    source = touch("a.md")
    write(source, {"a.tex": "old"})
    assert OutputFolder("out", [source]).is_current(source, "recipe")
    Path("out", RECORD).write_text('{"files": [1')
    assert not OutputFolder("out", [source]).is_current(source, "recipe")


def test_a_folder_s_sources():
    block = "```bayes\nderive 1\n```\n"
    wanted = [touch("c/a.bayes"), touch("c/b.tex", "% bayes: check"), touch("c/week/c.md", block)]
    touch("c/README.md", "About Bayes.")
    touch("c/preamble.tex", r"\newcommand{\E}{E}")
    touch("c/.git/d.bayes")
    touch("c/out/e.bayes")
    Path("c/built.md").write_bytes(marked("built.md", block))
    assert find_sources(["c", "c/a.bayes"], Path("c/out")) == wanted
