"""Blanks what is left of HTML, RTF, Markdown or an export's escapes in a note, keeping every offset."""

import html
import re
from collections.abc import Sequence

MARKUP = re.compile(
    r"<(?:(?P<item>li|tr)|(?P<br>/?br)|/?(?P<block>p|div|h[1-6])|(?P<end>/ul|/ol|/table)|/?(?P<cell>t[dh])"
    r"|/?(?:[biua]|em|strong|span|font|html|body|tbody|thead|li|tr|ul|ol|table))(?:\s[^<>]{0,300})?/?>"
    r"|&(?:nbsp|#160);|\x1b\[[\d;]{0,12}m|\*\*(?=\w)|(?<=[\w:)])\*\*|_x000D_|\r(?=\r\n)"
    r"|\\(?P<rtf>par|line|row)\b ?|\\(?P<rtf_cell>tab|cell)\b ?"
    r"|(?P<entity>&(?:[lg][te]|amp|quot|apos|[lr][sd]quo|[nm]dash|#0?3[489]|#x27|#6[02]|#8217);)",
    re.IGNORECASE,
)
# Looking for these is far quicker than the pattern, and looking for their first character is quicker still.
SIGNS = {
    "<": ("</", "<br", "<BR", "<p>", "<P>"),
    "&": ("&nbsp", "&lt;", "&gt;", "&le;", "&ge;", "&amp;", "&#", "quo", "&apos;", "dash;"),
    "\\": ("\\par", "\\n"),
    "\r": ("\r\r\n",),
    "*": ("**",),
    "\x1b": ("\x1b[",),
    "_": ("_x000",),
}
RTF_CONTROL = re.compile(r"\\[a-z]{1,20}-?\d{0,6} ?|[{}]")


def without_markup(texts: Sequence[str]) -> Sequence[str]:
    """An entity leaves its character, since "&lt;" changes what a value means.

    >>> without_markup(["<b>LDL</b> &lt;70"])
    ['   LDL        <70']
    """
    joined = "".join(texts)
    marked = {
        row
        for first, signs in SIGNS.items()
        if first in joined
        for row, text in enumerate(texts)
        if first in text and any(sign in text for sign in signs)
    }
    return [_plain(text) if row in marked else text for row, text in enumerate(texts)] if marked else texts


def _plain(text: str) -> str:
    if "\\par" in text:
        return RTF_CONTROL.sub(lambda match: " " * len(match[0]), MARKUP.sub(_blank, text))
    if "\\n" in text and "\n" not in text.rstrip():  # a database's dump spells out its line ends
        text = text.replace("\\r\\n", "   \n").replace("\\n", " \n").replace("\\t", " \t")
    return MARKUP.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    kind, (start, end), text = match.lastgroup, match.span(), match.string
    if kind == "entity":
        character = html.unescape(match[0].lower())
        return (character.ljust if text[start - 1 : start] in ("-", "=") else character.rjust)(end - start)  # "-&gt;"
    # Beside a real line end, a second would part the items of a list, or the rows of a table.
    doubled = (kind == "br" and text.startswith(("\n", "\r"), end)) or (
        kind == "item" and text[max(start - 40, 0) : start].rstrip(" \t").endswith("\n")
    )
    return ("\t" if kind in ("cell", "rtf_cell") else "\n" if kind and not doubled else " ").rjust(end - start)
