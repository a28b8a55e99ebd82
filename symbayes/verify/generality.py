"""Whether a claim that holds at the given values is more than an accident of them."""

from __future__ import annotations

from symbayes.algebra.nodes import symbols_of
from symbayes.derive.context import Context
from symbayes.errors import SymbayesError
from symbayes.model.data import Data
from symbayes.verify.claims import PROVED, Claim, LawClaim, Link, is_query
from symbayes.verify.judging import judge_claim


def holds_in_general(claim: Claim, context: Context) -> bool:
    """True also of a claim in numbers, which no reader will take for a general formula."""
    if isinstance(claim, LawClaim) and claim.claimed is not None:
        stated = claim.claimed.symbols
    elif isinstance(claim, Link) and claim.relation != "≈":
        stated = frozenset().union(*(symbols_of(side) for side in claim[:3:2] if not is_query(side)))
        stated = stated if not all(map(is_query, claim[:3:2])) else symbols_of(claim.right)
    else:
        return isinstance(claim, Link)
    try:
        return not stated or judge_claim(claim, context.with_(data=Data()), explained=False).verdict == PROVED
    except SymbayesError:
        return False
