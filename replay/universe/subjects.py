"""What NSE's wording of a corporate action means for the number of shares."""

import re
from datetime import date
from fractions import Fraction

from ...core.market.listing import Action

_AMOUNT = r"(\d{1,6}(?:\.\d{1,4})?)"
_SPLIT = re.compile(r"fv\s*spl|spli?t|sub[-\s]*division|consolidat")
_FACE_VALUES = re.compile(rf"\D*{_AMOUNT}\D*?to\D*{_AMOUNT}")
_BONUS = re.compile(r"\bbon(?:us)?(?![a-z])([^/]*)")
_NEW_FOR_HELD = re.compile(r"(\d{1,6})\s*:\s*(\d{1,6})")
_NOT_SHARES = re.compile(r"pref|deb|ncrps|ncd|ccps|warrant|dvr")
# These move the price by an amount that the wording does not give.
_NO_RATIO = {
    "demerger": re.compile(r"de-?\s?merg|spin-?\s?off|arrangement|arngmnt"),
    "rights": re.compile(r"\b(rights?|rghts?|rhts?)\b"),
    "capital_reduction": re.compile(r"reduc"),
}


def actions_in(subject: str, ex_date: date) -> tuple[Action, ...]:
    """Return nothing for a dividend, a meeting or a buyback."""
    subject = subject.lower()[:1000]
    found = [Action(ex_date, kind) for kind, words in _NO_RATIO.items() if words.search(subject)]
    if split := _SPLIT.search(subject):
        faces = _FACE_VALUES.match(subject, split.end())
        old, new = map(Fraction, faces.groups() if faces else "00")
        found.append(_action(ex_date, "split", old, new))
    if bonus := _BONUS.search(subject):
        terms = None if _NOT_SHARES.search(bonus[1]) else _NEW_FOR_HELD.search(bonus[1])
        new, held = map(Fraction, terms.groups() if terms else "00")
        found.append(_action(ex_date, "bonus", new + held, held))
    return tuple(sorted(found))


def _action(ex_date: date, kind: str, after: Fraction, before: Fraction) -> Action:
    if not (after and before):
        return Action(ex_date, kind)
    ratio = after / before
    return Action(ex_date, kind, ratio.denominator, ratio.numerator)
