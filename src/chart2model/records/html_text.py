"""The text of a web page. `html.parser` is not used, since its time grows with the square of a run of unclosed tags."""

import html
import re

BLOCKS = ("p", "div", "br", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6")
SPACING = dict.fromkeys(BLOCKS, "\n") | {"td": " ", "th": " "}
# Each part either reaches the end, or gives up at the next "<". So nothing is scanned twice, however deep it nests.
MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <(?P<code>script|style)\b.*?(?:</(?P=code)\s*>|\Z)
    | <(?:/?(?P<tag>[a-z][a-z0-9]*+)|[!?])(?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^<>])*+>
    | &\#\d{20,}+;?  # no character, and too long a number for Python""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def html_text(page: str) -> str:
    r"""
    >>> html_text("<style>p {}</style><P title='a>b'>K &lt; 3, <b>no</b> fever<br>Na <135")
    '\nK < 3, no fever\nNa <135'
    """
    return html.unescape(MARKUP.sub(lambda found: SPACING.get((found["tag"] or "").lower(), ""), page))
