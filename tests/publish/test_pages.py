import re
from html import unescape
from pathlib import Path

import pytest

from symbayes.errors import InputError
from symbayes.outcome import Display, Line, Math, Outcome, Paragraph, Settings, Table
from symbayes.publish import PAGE_FORMATS
from symbayes.publish.formats.html import content_html
from symbayes.publish.formats.pages import typeset
from symbayes.publish.running.document import Document, Section
from symbayes.publish.running.source import run_source
from symbayes.publish.running.statements import arrange
from symbayes.sources.content import Node, plain_text, walk
from symbayes.sources.markdown import read_handout

TYPED = r"50% & a_b #1 \ <b> {{ 7*7 }} << 7*7 >> {% x %}"


def maths(latex):
    return Math(latex, latex)


def document_of(*outcomes):
    return Document("a.bayes", Settings(), (Section(1, content=arrange(outcomes)),), outcomes)


def test_typed_text_is_never_markup_or_a_template():
    prose = TYPED.replace("*", r"\*")
    document = run_source("a.md", text=f"---\ntitle: {TYPED}\n---\n## {prose}\n{prose}")
    html = typeset(document, format="html").text
    assert unescape(html).count(TYPED) == 4  # with the window's title
    assert "<b>" not in html
    assert plain_text(read_handout(typeset(document, format="md").text).content).count(TYPED) == 3


def test_a_link_cannot_run_a_script():
    text = '[a](javascript:x) [b](JaVa&#9;script:x) <javascript:x> [c](https://example.org/"onclick="x)'
    html = typeset(run_source("a.md", text=text), format="html").text
    assert 'href="j' not in html.lower()
    assert '"onclick' not in html


def test_markdown_reads_back_with_the_same_structure():
    text = "Some *a* **b** `c` [d](e.html)\n\n3. x\n   - y\n\n> z\n\n| a | b |\n|:-:|--:|\n| $x$ | 2 |\n\n$$\nx^2\n$$\n"
    again = typeset(run_source("a.md", text=text), format="md").text
    before, after = ([(node.kind, node.text) for node in walk(read_handout(it).content)] for it in (text, again))
    assert after == before


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_latex_that_a_statement_carries_is_held_to_the_same_list(format):
    document = document_of(Outcome(7, "derive", blocks=(Paragraph((maths(r"\input{notes}"),)),)))
    with pytest.raises(InputError, match=r"a.bayes:7: \\input"):
        typeset(document, format=format)


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_an_unsound_handout_says_so(format):
    document = document_of(Outcome(4, "check", verdict="refuted"), Outcome(5, "refute", verdict="refuted"))
    assert "failed check at line 4." in typeset(document, format=format).text


def test_a_template_can_be_overridden_and_extended(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "handout.tex.j2").write_text(
        '<% extends "symbayes/handout.tex.j2" %><% block closing %>End of << title >>.<% endblock %>'
    )
    (tmp_path / "extra.tex").write_text(r"\usepackage{palatino}")
    document = run_source(tmp_path / "a.md", text="---\ntitle: T\ntemplates: mine\npreamble: extra.tex\n---\nBody")
    tex = typeset(document, "exam").text
    assert tex.index("palatino") < tex.index(r"\begin{document}") < tex.index("Body") < tex.index("End of T.")
    assert {name.rpartition("/")[2] for name in document.inputs} == {"extra.tex", "handout.tex.j2"}


@pytest.mark.parametrize("fault", ["{{ title.__class__.__mro__ }}", "{{ titel }}", "{% if %}", "{{ 1 / 0 }}"])
def test_a_faulty_template_is_named_with_its_line(tmp_path, fault):
    (tmp_path / "handout.md.j2").write_text(f"fine\n{fault}")
    with pytest.raises(InputError, match="handout.md.j2:2: the template fails"):
        typeset(document_of()._replace(templates=str(tmp_path)), format="md")


def test_maths_for_hosts_with_mathjax():
    blocks = [
        Paragraph((r"Not \(maths\): ", maths("a<b"), ".")),
        Display((Line(maths("x"), maths("="), maths("1"), ("why",)),)),
        Table((("k",),), (((maths("2"),),),)),
    ]
    html = content_html((Node("result", 0, outcomes=(Outcome(0, "", blocks=tuple(blocks)),)),), "tex")
    assert r"\(a&lt;b\)." in html
    assert r"\(maths" not in html
    assert r"x &amp;= 1 &amp;&amp;\text{why}" in html
    assert "<math" not in html


def test_the_examples_in_the_manual(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "handouts.md").read_text(encoding="utf-8")
    (tmp_path / "handout.tex.j2").write_text(re.search(r"```latex\n(.*?)```", manual, re.S)[1])
    document = run_source("sheet.md", text=re.search(r"````markdown\n(.*?)````", manual, re.S)[1])
    assert document.status == 0
    tex = typeset(document._replace(templates=str(tmp_path)), "exam").text
    assert "End of Notes on “odds”" in tex
