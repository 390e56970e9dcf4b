"""Reader 1's idea of reasoning."""

import re

_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """Drops all that lies in think tags, closed or not, and all before a closing tag that nothing opened."""
    kept: list[str] = []
    depth = position = 0
    for tag in _TAG.finditer(text):
        closes = bool(tag.group(1))
        if depth == 0 and closes:
            kept.clear()
        elif depth == 0:
            kept.append(text[position : tag.start()])
        depth = max(0, depth - 1) if closes else depth + 1
        position = tag.end()
    if depth == 0:
        kept.append(text[position:])
    return "\n".join(kept)
