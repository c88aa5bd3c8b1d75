"""The buttons' icons, drawn to sit beside the host's own. A spark tells our thumbs from the host's."""

from urllib.parse import quote

_THUMB = "M1 11h4v11H1zM5 12l4.5-8.5c1.8 0 2.8 1.3 2.4 3L11 11h5.5a2 2 0 0 1 2 2.4l-1.3 6.6a2.5 2.5 0 0 1-2.4 2H8l-3-1"
_SPARK = "M20.5 -1l1.3 3.2 3.2 1.3-3.2 1.3-1.3 3.2-1.3-3.2-3.2-1.3 3.2-1.3z"
_BOOK = "M12 6C9.5 4 6 3.6 2 4v15c4-.4 7.5 0 10 2 2.5-2 6-2.4 10-2V4c-4-.4-7.5 0-10 2zM12 6v15"


def _icon_url(shapes: str) -> str:
    style = "fill='none' stroke='#676767' stroke-width='1.7' stroke-linecap='round' stroke-linejoin='round'"
    return "data:image/svg+xml," + quote(
        f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='-2 -2 28 28' {style}>{shapes}</svg>"
    )


_MARKED_THUMB = f"<path d='{_THUMB}'/><path d='{_SPARK}' fill='#676767' stroke-width='.5'/>"
UP_ICON = _icon_url(_MARKED_THUMB)
DOWN_ICON = _icon_url(f"<g transform='matrix(1 0 0 -1 0 24)'>{_MARKED_THUMB}</g>")
BOOK_ICON = _icon_url(f"<path d='{_BOOK}'/>")
