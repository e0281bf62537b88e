"""Scripts and data inside a page, whose policy lets no other script run."""

import base64
import hashlib
import json
from typing import TYPE_CHECKING

from markupsafe import Markup

from prebiopsy.report.html import environment

if TYPE_CHECKING:
    from jinja2 import Environment


def scripted_page(
    template: str, scripts: tuple[str, ...], data: object, *, title: str, jinja: "Environment | None" = None
) -> str:
    """Fill a template that extends scripted.html. Its scripts find `data` as DATA."""
    jinja = jinja or environment()
    assert jinja.loader
    sources = [jinja.loader.get_source(jinja, name)[0] for name in ("elements.js", *scripts)]
    script = "\n".join(sources).replace("\r\n", "\n")  # browsers hash the script without carriage returns
    content = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return jinja.get_template(template).render(
        title=title,
        data=Markup(content),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
