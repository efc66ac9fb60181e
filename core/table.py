"""Rows held as NumPy columns, so that one operation meets them all."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.object_]


def column(default: float | str | tuple[()], *shape: int) -> Any:
    """Declare a column by the value that a new row has, and the shape of one row's value."""
    prototype = np.empty((1, *shape), object if isinstance(default, str | tuple) else type(default))
    prototype.fill(default)
    return prototype


class Table:
    """A subclass declares each column with `column`. A one-row table declares a nested one."""

    prototypes: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        declared = {k: v for k, v in vars(cls).items() if isinstance(v, np.ndarray | Table)}
        cls.prototypes = cls.prototypes | declared

    def __init__(self, count: int = 0, /, **columns: Any) -> None:
        """Make `count` rows. A column that is given as one value has it in every row."""
        for name, prototype in self.prototypes.items():
            if isinstance(prototype, Table):
                values = columns[name] if name in columns else type(prototype)(count)
            else:
                values = prototype.repeat(count, axis=0)
                if count and name in columns:
                    values[:] = columns[name]
            setattr(self, name, values)

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        """Return a copy of some rows."""
        taken = object.__new__(type(self))
        vars(taken).update({name: values[rows] for name, values in vars(self).items()})
        return taken

    def extend(self, more: Self) -> None:
        for name, values in vars(self).items():
            if isinstance(values, Table):
                values.extend(getattr(more, name))
            else:
                setattr(self, name, np.concatenate([values, getattr(more, name)]))

    def keep(self, rows: NDArray[Any]) -> None:
        vars(self).update(vars(self[rows]))

    def as_lists(self) -> dict[str, Any]:
        return {
            name: values.as_lists() if isinstance(values, Table) else values.tolist()
            for name, values in vars(self).items()
        }

    @classmethod
    def from_lists(cls, lists: dict[str, Any]) -> Self:
        """Undo `as_lists`. A column that the lists lack takes its default."""
        columns: dict[str, Any] = {}
        for name, values in lists.items():
            if isinstance(prototype := cls.prototypes[name], Table):
                columns[name] = prototype.from_lists(values)
            else:
                columns[name] = np.fromiter(values, object) if prototype.dtype == object else values
        return cls(len(next(iter(columns.values()))), **columns)


def rows_of(*columns: Any) -> Iterator[tuple[Any, ...]]:
    """Zip arrays and lists into rows of plain values. Anything else is repeated in each row."""
    lists = (each.tolist() if isinstance(each, np.ndarray) else each for each in columns)
    return zip(*(each if type(each) is list else repeat(each) for each in lists), strict=False)


def known(values: NDArray[Any], is_known: NDArray[np.bool_]) -> NDArray[np.object_]:
    """Put None in place of each value that stands for nothing."""
    return np.where(is_known, values.astype(object), np.array(None))
