"""A paths model: the networks whose outputs are averaged, and a copula."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Self

import torch
from msgspec import Struct
from torch import Tensor, nn

from ...core.errors import InputError
from ..card import StoredModel
from ..weights import member_file, restored, to_bytes
from .copulas import Copula, Noise
from .marginals import Marginals
from .networks import LEARNERS
from .windows import PAST_MINUTES, Window

KIND = "paths"


class PathsSpec(Struct, frozen=True):
    copula: Copula
    fitted_until: date
    """The last validation day. Those from then to the cutoff only judged it."""


@dataclass(frozen=True)
class PathsModel:
    members: Sequence[nn.Module]
    copula: Copula = field(default_factory=Copula)

    @classmethod
    def load(cls, stored: StoredModel) -> Self:
        if (learner := LEARNERS.get(stored.card.learner)) is None:
            raise InputError(
                f"model '{stored.card.name}' is a {stored.card.learner}, which this costwall "
                "cannot run. Upgrade costwall."
            )
        members = [restored(learner(), stored.files[file]) for file in sorted(stored.files)]
        return cls(members, stored.spec(PathsSpec).copula)

    def files(self) -> dict[str, bytes]:
        return {member_file(n): to_bytes(each) for n, each in enumerate(self.members)}

    @torch.no_grad()
    def marginals(self, window: Window) -> Marginals:
        """Forecast in the window's own unit."""
        return Marginals.of(torch.stack([member(window) for member in self.members]).mean(0))

    def draw_bps(self, window: Window, noise: Noise) -> Tensor:
        """Return one-minute log returns, as [origin, minute, draw]."""
        draws = self.copula.sample(self.marginals(window), window.echo, noise)
        return draws * window.unit_bps[:, None, None]

    def warm(self) -> None:
        """Tabulate the quantiles now, and not inside a decision's deadline."""
        ones = torch.ones(1, PAST_MINUTES)
        window = Window(ones, ones, ones, ones, ones.long(), ones[:, 0])
        self.draw_bps(window, Noise.draw(1, 1, torch.Generator()))
