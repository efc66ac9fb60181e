"""How well a book times the market, with no credit for the market's drift."""

from msgspec import Struct


class Timing(Struct):
    """The book's weight and the market's move so far, from its first position on.

    Timing is how the two vary together. Each is taken from its own mean, or a book that was flat
    at first and long later would be credited with the market's drift.
    """

    periods: int = 0
    weights: float = 0.0
    moves: float = 0.0

    def take(self, weight: float, move: float) -> tuple[float, float]:
        """Return the weight less its mean, and the mean of the earlier moves."""
        if not (weight or self.periods):
            return 0, 0
        drift = self.moves / max(self.periods, 1)
        self.periods += 1
        self.weights += weight
        self.moves += move
        return weight - self.weights / self.periods, drift
