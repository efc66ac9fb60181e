"""What the commands that work through a span of history share."""

from functools import cached_property
from pathlib import Path

from .options import Command, ConfigOption, FromOption, ToOption, with_options_of
from .reading import History, reads_history
lazy from ..core.rules.market import Rules
lazy from ..daemon.settings import load_settings
lazy from ..journal.reader import check_range


class HistoryCommand:
    """One run of a command: its settings, and the bars that it reads."""

    def __init__(
        self,
        history: History,
        config: ConfigOption = None,
        first: FromOption = None,
        last: ToOption = None,
    ) -> None:
        check_range(first, last)
        self._history, self.options, self.first, self.last = history, history.options, first, last
        self.settings = load_settings(config)
        self.home = self.settings.home

    @cached_property
    def paths(self) -> list[Path]:
        return self._history.paths(self.home)

    @cached_property
    def rules(self) -> Rules:
        return self.settings.load_rules()


def reads_span(command: Command) -> Command:
    return reads_history(with_options_of(HistoryCommand, command))
