"""SVG as text. Users' words go through `text` alone, which escapes them."""

import re
import unicodedata
from html import escape

from wattfit.report import theme

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_EMS = dict.fromkeys(" .,:;'!|/()[]-fijlrtI", 0.3) | dict.fromkeys("mwMW%@", 0.88)  # as in the theme's font


def element(name: str, content: str = "", /, **attributes: object) -> str:
    """An underscore in an attribute's name stands for a hyphen. Those that are None are left out."""
    spelt = {key.strip("_").replace("_", "-"): value for key, value in attributes.items() if value is not None}
    listed = (
        f' {key}="{pixels(value) if isinstance(value, float) else escape(str(value))}"' for key, value in spelt.items()
    )
    return f"<{name}{''.join(listed)}>{content}</{name}>" if content else f"<{name}{''.join(listed)}/>"


def image(content: str, width: float, height: float) -> str:
    size = {"width": width, "height": height, "viewBox": f"0 0 {pixels(width)} {pixels(height)}"}
    font = {"font_family": theme.FONT, "font_size": theme.TEXT_PX}
    background = element("rect", width=width, height=height, fill="white")
    return element("svg", background + content, xmlns="http://www.w3.org/2000/svg", **size, **font)


def text(words: str, x: float, y: float, anchor: str | None = None, fill: str = theme.INK, **more: object) -> str:
    """`y` is the middle of its line."""
    content = escape(_NOT_XML.sub(" ", words), quote=False)
    return element("text", content, x=float(x), y=y + 0.35 * theme.TEXT_PX, text_anchor=anchor, fill=fill, **more)


def pixels(value: float) -> str:
    return f"{value:z.2f}".rstrip("0").rstrip(".")


def width_of(words: str) -> float:
    """In pixels, near enough to leave room."""
    wide = ("W", "F")
    ems = (
        _EMS.get(each, 1 if unicodedata.east_asian_width(each) in wide else 0.56 + 0.14 * each.isupper())
        for each in words
    )
    return theme.TEXT_PX * sum(ems)


def shortened(words: str, room: float) -> str:
    kept = words[: max(0, int(room))]
    while kept and width_of(kept + "…" * (kept != words)) > room:
        kept = kept[:-1]
    return kept + "…" * (kept != words)
