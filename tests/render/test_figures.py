import re
from math import inf, nan
from xml.etree import ElementTree

import pytest

from symbayes.outcome import Figure, Math, Series
from symbayes.render.figures.preparing import prepare
from symbayes.render.figures.svg import figure_svg
from symbayes.render.figures.tikz import figure_tikz
from symbayes.render.latex_blocks import prose_latex


def figure(*series, x=(0, 1), y=(0, 1)):
    return Figure((Math("x", "x"),), ("density",), x, y, series)


@pytest.mark.parametrize(
    ("limits", "ticks", "label"),
    [
        ((0, 0.12), "0 0.02 0.04 0.06 0.08 0.10 0.12", "$x$"),
        ((-3.2, 3.2), "-3 -2 -1 0 1 2 3", "$x$"),
        ((0.299, 0.301), "0.2990 0.2995 0.3000 0.3005 0.3010", "$x$"),
        ((1e6 - 0.25, 1e6 + 0.25), "-0.2 -0.1 0 0.1 0.2", "$x$ minus $10^{6}$"),
        ((0, 5e-300), "0 1 2 3 4 5", "$x$, in units of $10^{-300}$"),
        ((0, 3e300), "0 0.5 1.0 1.5 2.0 2.5 3.0", "$x$, in units of $10^{300}$"),
        ((0.2999997, 0.3000003), "-3 -2 -1 0 1 2 3", "$x$ minus $0.3$, in units of $10^{-7}$"),
    ],
)
def test_ticks_are_round_and_short(limits, ticks, label):
    axis = prepare(figure(x=limits)).x
    assert (" ".join(text for _, text in axis.ticks), prose_latex(axis.label)) == (ticks, label)


def test_ticks_stand_at_their_values():
    assert prepare(figure(x=(-1, 9))).x.ticks == ((0.1, "0"), (0.3, "2"), (0.5, "4"), (0.7, "6"), (0.9, "8"))


def test_counts_get_whole_ticks():
    stems = Series("stems", (), ((0, 0.4), (1, 0.6)))
    assert [text for _, text in prepare(figure(stems, x=(-0.5, 1.5))).x.ticks] == ["0", "1"]


def test_a_curve_leaves_the_frame_and_comes_back():
    curve = Series("curve", (), ((0, 0), (0.5, 2), (1, 0)))
    assert prepare(figure(curve)).traces[0].paths == (((0, 0), (0.25, 1)), ((0.75, 1), (1, 0)))


@pytest.mark.parametrize("kind", ["curve", "area", "stems", "marker", "contour"])
def test_wild_values_stay_inside_the_picture(kind):
    points = ((0, inf), (1e-200, 1e300), (2e-200, 1e199), (3e-200, nan), (4e-200, 2e199), (5e-200, -1e300))
    plot = figure(Series(kind, ("a < b & c",), points), x=(0, 5e-200), y=(0, 1e200))
    tikz = figure_tikz(plot, prose_latex)
    assert not re.search("nan|inf", tikz + figure_svg(plot))
    assert max(abs(float(number)) for number in re.findall(r"-?\d+\.\d+", tikz)) < 300
    assert "a < b & c" in "".join(ElementTree.fromstring(figure_svg(plot)).itertext())


def test_twelve_curves_differ_and_the_first_six_do_in_grey():
    looks = [trace.look for trace in prepare(figure(*(Series("curve", (str(k),), ()) for k in range(12)))).traces]
    assert len({look.dashes for look in looks[:6]}) == 6
    assert len({(look.colour, look.dashes) for look in looks}) == 12


def test_pieces_of_one_set_share_a_legend_entry():
    piece = Series("area", ("HPD set",), ((0, 1), (0.2, 1)))
    first, second = prepare(figure(piece, piece)).traces
    assert (first.label, second.label, first.look) == (("HPD set",), (), second.look)
