"""Filling a report's template. Everything is escaped, so users' text stays text."""

import base64
import io
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pitviper import __version__
from pitviper.arrays import Array
from pitviper.data.stored import encode_png

#: Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")


def render_page(package: str, template: str, **values: Any) -> bytes:
    """Fill `templates/TEMPLATE` of `package`. Templates extend this package's `base.html`."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("pitviper.report")])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(template).render(version=__version__, **values).encode(errors="replace")


def picture_uri(picture: Array) -> str:
    """A grey or BGR uint8 picture, for an `src` attribute."""
    return _data_uri("image/png", encode_png(picture))


def new_figure(width_in: float = 5.5, height_in: float = 3.6) -> Figure:
    return Figure(figsize=(width_in, height_in), layout="constrained")


def gridded(axes: Axes) -> Axes:
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def with_legend(figure: Figure, columns: int) -> Figure:
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize="small")
    return figure


def plain(text: str) -> str:
    """Users' text for a chart, where Matplotlib would read `$` as mathematics and hide `_names`."""
    return text.replace("$", r"\$").replace("_", "\N{WORD JOINER}_", text.startswith("_"))


def figure_uri(figure: Figure) -> str:
    """A chart, for an `src` attribute."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=144, metadata={"Software": None})
    return _data_uri("image/png", buffer.getvalue())


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
