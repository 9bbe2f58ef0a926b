"""Self-contained HTML pages: no script, no request, and every value escaped."""

import base64
import io
import warnings

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure


def render(template: str, /, **context: object) -> str:
    """Fill a template of `lusi/templates`, which extends `base.html`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lusi"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = _data_uri
    return environment.get_template(template).render(context)


def _data_uri(figure: Figure) -> str:
    # An SVG inside <img> can run nothing, and its ids cannot clash with another figure's.
    svg = io.BytesIO()
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lusi"}),
        warnings.catch_warnings(),
    ):
        # The browser draws the text, so it does not matter which letters Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
