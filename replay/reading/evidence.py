"""Where to look when a file's first rows leave a question open."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, chain, islice
from pathlib import PurePath
from typing import Any

from .block import Block
from .files import Unreadable, blame
from .timing import Timing

SAMPLE_FILES = 30


@dataclass
class Evidence:
    """A file's first block, then all its blocks, then the first of each file with its header.

    Files in its own folder come first, since another folder often holds another vendor or length.
    """

    first: Block
    blocks: Callable[[], Iterator[Block]]
    similar: Callable[[PurePath | None], Iterator[Block]]
    """Of one folder or of all, in an order that makes the first few a fair sample."""
    borrowed: dict[object, Any]
    """The similar files' answers, which the files of one reading share."""

    def ask[Answer](
        self, topic: object, question: Callable[[Block], Answer | None]
    ) -> Answer | None:
        """Put a question to one block at a time."""

        def of_each(blocks: Iterator[Block]) -> Answer | None:
            return next(filter(None, each(question, blocks)), None)

        return question(self.first) or of_each(self.blocks()) or self.borrow(topic, of_each)

    def ask_of_times[Answer](
        self, topic: object, question: Callable[[Timing], Answer | None], flag: str
    ) -> Answer | None:
        """Put it to all the times so far, since a block may hold one name or part of a day."""

        def of_similar(blocks: Iterator[Block]) -> Answer | None:
            some = sample(blocks)
            answers = set(filter(None, map(question, some)))
            if len(answers) > 1:
                raise Unreadable(
                    f"its few rows do not settle {flag}, and the files with its header differ. "
                    f"Read it with only its own kind, or pass {flag}."
                )
            if answers or not some:
                return next(iter(answers), None)
            return question(reduce(Timing.pooled, chain(some, timings(blocks))))

        so_far = chain([self.first.timing], accumulate(timings(self.blocks()), Timing.pooled))
        return next(filter(None, map(question, so_far)), None) or self.borrow(topic, of_similar)

    def sure_length(self) -> int | None:
        return self.ask_of_times("length", lambda timing: timing.sure_length, "--bar-seconds")

    def borrow[Answer](
        self, topic: object, question: Callable[[Iterator[Block]], Answer], *, nearby: bool = False
    ) -> Answer:
        """Put it to the similar files in this folder, and failing that to all, unless `nearby`."""
        for folder in (self.first.file.path.parent, None):
            if (key := (folder, self.first.layout.header, topic)) not in self.borrowed:
                self.borrowed[key] = question(self.similar(folder))
            answer: Answer = self.borrowed[key]
            if answer or nearby:
                break
        return answer


def each[Answer](question: Callable[[Block], Answer], blocks: Iterable[Block]) -> Iterator[Answer]:
    for block in blocks:
        with blame(block.file.path):
            answer = question(block)
        yield answer


def timings(blocks: Iterable[Block]) -> Iterator[Timing]:
    return filter(None, each(lambda block: block.timing if len(block.rows) else None, blocks))


def sample(blocks: Iterator[Block]) -> list[Timing]:
    return list(timings(islice(blocks, SAMPLE_FILES)))
