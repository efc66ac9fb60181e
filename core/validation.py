"""Settings that refuse what they do not know, with errors a person can act on."""

import re
from collections.abc import Iterator
from datetime import time
from difflib import get_close_matches
from typing import Annotated, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from .errors import InputError

PLAINER = {
    "model_type": "this must be a section of its own, such as [books.NAME] for a book",
    "tuple_type": 'write it as a list, such as ["one", "two"]',
}
SECRET_KEY = re.compile("url|password|secret|token|api_key|^(alerts|feed|broadcast|upstox)$")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        populate_by_name=True,
        str_strip_whitespace=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, values: object) -> object:
        """Take a choice in any letter case, and refuse `true` for a number: it would read as 1."""
        if not isinstance(values, dict):
            return values
        typed = dict(values)
        for name, value in values.items():
            kind = field.annotation if (field := cls.model_fields.get(name)) else bool
            if isinstance(value, str) and get_origin(kind) is Literal:
                typed[name] = value.strip().lower()
            elif isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"{name} cannot be {str(value).lower()}; give it a value")
        return typed


def _clock_time(value: object) -> time:
    text = str(value).strip()
    try:
        clock = time.fromisoformat(f"0{text}" if text[1:2] == ":" else text)
    except ValueError:
        clock = None
    if clock is None or ":" not in text or clock.tzinfo or clock.microsecond:
        raise ValueError('write a 24-hour exchange time, such as "09:45"')
    return clock


ClockTime = Annotated[time, BeforeValidator(_clock_time)]


def nearest(word: str, known: list[str]) -> str:
    """Suggest the known word that was probably meant."""
    if matches := get_close_matches(word.lower(), known, n=1, cutoff=0.8):
        return f"Did you mean '{matches[0]}'?"
    if matches := get_close_matches(word.lower(), known):
        return f"Did you mean {' or '.join(map(repr, matches))}?"
    return f"Choose from: {', '.join(known)}."


def explain(error: ValidationError, model: type[BaseModel], source: str) -> InputError:
    problems = [_problem(detail, model) for detail in error.errors()]
    return InputError("\n".join(f"{source}: {problem}" for problem in problems))


def _problem(detail: ErrorDetails, model: type[BaseModel]) -> str:
    path, known_keys = _walk(model, detail["loc"])
    key = ".".join(path)
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key '{key}'. {nearest(path[-1], known_keys)}"
        case "missing":
            return f"'{key}' is missing. Add it."
        case "union_tag_not_found":
            return f"'{key}.kind' is missing. Add it."
    message = PLAINER.get(detail["type"], detail["msg"].removeprefix("Value error, "))
    if isinstance(detail["input"], dict | list) or SECRET_KEY.search(key):
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} = {repr(detail['input'])[:80]}: {message}."


def _walk(model: type[BaseModel], location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """Return an error's place as the user would write it, and the keys known at that place."""
    path, models = [], [model]
    for number, part in enumerate(location, start=1):
        kinds = [each for each in models if part in _kinds(each)]
        if kinds:
            models = kinds
            continue
        path.append(str(part + 1 if isinstance(part, int) else part))
        if number < len(location) and (field := models[0].model_fields.get(str(part))):
            models = list(_models_in(field.annotation)) or models
    return path, [field.alias or name for name, field in models[0].model_fields.items()]


def _kinds(model: type[BaseModel]) -> tuple[object, ...]:
    field = model.model_fields.get("kind")
    return get_args(field.annotation) if field else ()


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
