"""Fill the templates. Every value is escaped, so users' text stays text."""

import time
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from inspect import getmembers, isfunction
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...evaluation.wording import plural
from . import numbers

# Each function in numbers.py is a filter.
FILTERS = dict(getmembers(numbers, isfunction), plural=plural)

templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= FILTERS
templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def render_page(template: str, scripts: list[str], served: bool, **values: Any) -> str:
    """Inline the style and scripts, under a policy that lets the page load nothing else."""
    script = "".join(map(_asset, ["readings.js", *scripts]))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src "
        f"'sha256-{digest}'; connect-src '{'self' if served else 'none'}'"
    )
    values |= {"made": time.time(), "served": served}
    return templates.get_template(template).render(
        style=_asset("page.css"), script=script, policy=policy, **values
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
