from ..core.market.bars import BPS, Floats
from ..core.strategy import Past


class Fade:
    """Expect the move since the open to come back in full."""

    def forecast(self, past: Past) -> Floats:
        return (1 - past.last_close / past.first_open) * BPS
