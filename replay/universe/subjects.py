"""What NSE's wording of a corporate action means for a holder's shares and cash."""

import re
from datetime import date
from fractions import Fraction

from ...core.market.listing import Action

_AMOUNT = r"(\d{1,6}(?:\.\d{1,4})?)"
_SPLIT = re.compile(r"fv\s*spl|spli?t|sub[-\s]*division|consolidat")
_FACE_VALUES = re.compile(rf"\D*{_AMOUNT}\D*?to\D*{_AMOUNT}")
_BONUS = re.compile(r"\bbon(?:us)?(?![a-z])([^/]*)")
_NEW_FOR_HELD = re.compile(r"(\d{1,6})\s*:\s*(\d{1,6})")
_DIVIDEND = re.compile(r"div(?!ision|est)[a-z]*")
_RUPEES = rf"(?:[^\w/]|\b(?:of|per)\b|r ?[se]|inr)*{_AMOUNT}(?![\d.,]*\s*%|[.,]?\d)"
_DIVIDEND_AMOUNT = re.compile(rf"(?:{_DIVIDEND.pattern}|special|spl\b){_RUPEES}")
_DISTRIBUTION = re.compile(rf"distribution{_RUPEES}")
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


def dividends_in(subject: str) -> list[float] | None:
    """Return the rupees a share of each dividend, or None if one is named with no amount."""
    subject = subject.lower()[:1000]
    if total := _DISTRIBUTION.search(subject):  # a trust's, whose parts follow
        return [float(total[1])]
    amounts = [float(amount) for amount in _DIVIDEND_AMOUNT.findall(subject)]
    is_unread = 0 in amounts or (_DIVIDEND.search(subject) and not amounts)
    return None if is_unread else amounts


def _action(ex_date: date, kind: str, after: Fraction, before: Fraction) -> Action:
    if not (after and before):
        return Action(ex_date, kind)
    ratio = after / before
    return Action(ex_date, kind, ratio.denominator, ratio.numerator)
