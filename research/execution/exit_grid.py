"""Many exit rules over the same picks. Each is a variant that the engine trades beside the book."""

from msgspec.structs import replace

from ...core.trading.settings import BookSettings, Variant
from .exit_rules import NO_BARRIERS, ExitRule, describe
from .figures import Sums, Tally

TARGET_FIRST = "{}, target first"


def variants_of(book: BookSettings, rules: list[ExitRule]) -> list[Variant]:
    """A rule that can meet a stop and a target in one bar has a twin that takes the target."""
    variants = []
    for rule in rules:
        name, barriers = describe(rule), {key: rule.get(key) for key in NO_BARRIERS}
        settings = book.model_copy(update=barriers)
        variants.append(Variant(name, settings, rule.get("exit_at"), takes_own_barriers=False))
        kinds = {key.partition("_")[0] for key, size in barriers.items() if size}
        if kinds - {"target"} and ("target" in kinds or book.exit != "cross"):
            variants.append(
                replace(variants[-1], name=TARGET_FIRST.format(name), target_first=True)
            )
    return variants


def sums_of(tally: Tally, rule: ExitRule) -> Sums:
    sums, twin = tally[describe(rule)], TARGET_FIRST.format(describe(rule))
    return sums._replace(gain_if_target_first=tally[twin].net - sums.net) if twin in tally else sums
