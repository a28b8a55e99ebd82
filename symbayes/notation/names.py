"""The spellings of a name."""

import re

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "
    "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega epsilon theta phi mu"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩϵϑϕµ", _GREEK_NAMES.split(), strict=True))
_SPELLED_OUT = str.maketrans({**GREEK, **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))})
_NUMBERED = re.compile(r"(?<=[^\W\d_])_(?=\d)")


def canonical(spelling: str) -> str:
    """`θ` is `theta`; `a_0` and `a₀` are `a0`."""
    if spelling.isascii() and "_" not in spelling:
        return spelling
    return _NUMBERED.sub("", spelling.translate(_SPELLED_OUT))
