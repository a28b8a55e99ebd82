"""The commands and environments that maths may use. None of them reads a file, defines a command or makes a link.

Each is in amsmath, amssymb or xcolor. Where two print the same character, the usual one comes first.
"""

import re

COMMAND = re.compile(r"\\(?:([A-Za-z]+)|.)", re.S)
SYMBOLS = tuple(
    """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi pi varpi rho
    varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi
    Omega varGamma varDelta varTheta varLambda varXi varPi varSigma varUpsilon varPhi varPsi varOmega digamma aleph ell
    hbar imath jmath wp Re Im partial nabla infty prime emptyset varnothing forall exists nexists neg lnot top perp bot
    angle triangle square Box blacksquare checkmark clubsuit diamondsuit heartsuit spadesuit complement dagger ddagger
    pm mp times div cdot ast star circ bullet cap cup sqcup uplus vee wedge lor land setminus oplus
    ominus otimes oslash odot diamond intercal amalg
    le leq ge geq leqslant geqslant leqq geqq ne neq ll gg lesssim gtrsim lessgtr gtrless nleq ngeq nless ngtr prec
    succ preceq succeq equiv sim nsim simeq approx approxeq cong asymp doteq triangleq propto mid nmid parallel in
    notin ni subset supset subseteq supseteq subsetneq supsetneq nsubseteq models vdash therefore because
    to rightarrow leftarrow gets leftrightarrow Rightarrow Leftarrow Leftrightarrow longrightarrow longleftarrow
    longleftrightarrow Longrightarrow Longleftarrow Longleftrightarrow implies impliedby iff mapsto longmapsto uparrow
    downarrow Uparrow Downarrow updownarrow nearrow searrow hookrightarrow rightsquigarrow leadsto nrightarrow
    nRightarrow sum prod coprod int iint iiint oint bigcap bigcup bigvee bigwedge bigoplus bigotimes
    langle rangle lfloor rfloor lceil rceil lbrace rbrace lbrack rbrack vert Vert lvert rvert lVert rVert backslash
    ldots cdots vdots ddots dots colon pounds
    """.split()  # noqa: SIM905
)
COMMANDS = frozenset(SYMBOLS) | frozenset(
    """
    arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim liminf limsup ln log max min
    Pr sec sin sinh sup tan tanh bmod pmod mod operatorname
    frac dfrac tfrac cfrac binom dbinom tbinom over choose sqrt boxed not
    hat widehat tilde widetilde bar overline underline vec dot ddot check breve acute grave mathring overrightarrow
    overbrace underbrace overset underset stackrel substack xrightarrow xleftarrow
    left middle right big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr bigm Bigm biggm Biggm
    mathrm mathit mathbf mathsf mathtt mathcal mathbb mathfrak boldsymbol
    text textrm textit textbf textsf texttt textup textnormal mbox ensuremath
    textbackslash textasciitilde textasciicircum textless textgreater textbar textunderscore textbraceleft
    textbraceright textquotedbl textquotesingle textasciigrave textdollar
    mathop mathbin mathrel mathord mathopen mathclose mathpunct mathinner mathstrut limits nolimits
    displaystyle textstyle scriptstyle scriptscriptstyle quad qquad enspace thinspace hspace phantom hphantom vphantom
    allowbreak color textcolor begin end hline tag notag nonumber label
    """.split()  # noqa: SIM905
)
INNER_ENVIRONMENTS = frozenset(
    "aligned alignedat gathered split cases array matrix pmatrix bmatrix Bmatrix vmatrix Vmatrix smallmatrix".split()  # noqa: SIM905
)
DISPLAY_ENVIRONMENTS = frozenset(
    name + star for name in ("equation", "align", "alignat", "gather", "multline") for star in ("", "*")
)
SYNONYMS = {
    "bm": r"\boldsymbol",
    "pmb": r"\boldsymbol",
    "mathscr": r"\mathcal",
    "coloneqq": ":=",
    "dotsb": r"\cdots",
    "dotsm": r"\cdots",
    "dotsc": r"\ldots",
    "smallsetminus": r"\setminus",
    "lt": "<",
    "gt": ">",
    "emph": r"\textit",
    "argmin": r"\operatorname*{arg\,min}",
    "argmax": r"\operatorname*{arg\,max}",
}
