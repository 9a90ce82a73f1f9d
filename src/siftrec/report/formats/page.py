"""Sections as one HTML file that needs no network, and as a fragment for a notebook."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
import vl_convert
from markupsafe import Markup

from siftrec.common.files import cache_folder, replacing
from siftrec.common.text import printable
from siftrec.report.section import Chart, Section

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("siftrec.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def page(title: str, sections: Sequence[Section], specs: Mapping[Chart, Any]) -> str:
    template = TEMPLATES.get_template("page.html")
    vega = Markup(_load_vega() if specs else "")
    return template.render(title=title, sections=sections, specs=specs, vega=vega)


def fragment(sections: Sequence[Section]) -> str:
    """Render the sentences and tables only, without scripts."""
    return TEMPLATES.get_template("notebook.html").render(sections=sections, specs={})


@cache
def _load_vega() -> str:
    """Return Vega's script. Bundling it takes longer than a small report, so it is cached."""
    kept = cache_folder() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError), replacing(kept) as draft:
        draft.write_text(script, encoding="utf-8")
    return script
