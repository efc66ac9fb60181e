from ..core.market.bars import BPS, Floats
from ..core.strategy import Past


class Momentum:
    """Expect the move since the open to repeat."""

    def forecast(self, past: Past) -> Floats:
        return (past.last_close / past.first_open - 1) * BPS
