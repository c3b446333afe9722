"""The text of FHIR attachments. One that has only an address is never fetched."""

import base64
import re

import polars as pl

from chart2model.errors import DataError
from chart2model.records.account import Account
from chart2model.records.html_text import html_text

LONGEST_ATTACHMENT = 32_000_000  # bytes of text or HTML
# Python's codecs also include some that are not character sets.
CHARSET = r"(?:utf-?(?:8|16|32)|iso|latin|us-ascii|ascii|windows|cp|gb|big5|euc|shift|koi|mac).*"


def _text(content_type: str, data: str) -> str | None:
    named = re.search(r"charset=\"?([\w-]+)", content_type)
    charset = named[1] if named else "utf-8"
    try:
        text = base64.b64decode(data).decode(charset) if re.fullmatch(CHARSET, charset) else None
    except (LookupError, ValueError):
        return None
    return html_text(text) if text and "html" in content_type else text


def _texts(attachments: pl.Series) -> pl.Series:
    """Nearly all are plain UTF-8, which needs no Python."""
    kinds, data = attachments.struct["contentType"].fill_null("").str.to_lowercase(), attachments.struct["data"]
    usual = kinds.str.contains(r'^(?:text/plain\s*(?:;\s*charset="?utf-8"?)?)?$')
    try:
        texts = data.set(~usual, None).str.decode("base64", strict=False).cast(pl.String)
    except pl.exceptions.ComputeError:
        texts = data.clear(len(data))
    others = texts.is_null().arg_true()
    return texts.scatter(
        others, pl.Series(list(map(_text, kinds.gather(others), data.gather(others))), dtype=pl.String)
    )


def notes_in(documents: pl.DataFrame, table: str, account: Account) -> pl.DataFrame:
    """With `text` in place of `attachments`. They are renderings of one note, so the plainest is taken."""
    attachment = pl.element().struct
    kind = attachment["contentType"].fill_null("text/plain").str.to_lowercase()
    inline = pl.col("attachments").list.filter(attachment["data"].is_not_null())
    documents = account.drop(table, "its text is not in the export", documents, inline.list.len().fill_null(0) == 0)
    chosen = pl.coalesce(
        inline.list.filter(kind.str.contains(wanted)).list.first() for wanted in ("^text/plain", "html")
    )
    documents = account.drop(
        table,
        "neither plain text nor HTML",
        documents.with_columns(attachments=chosen),
        pl.col("attachments").is_null(),
    )
    if (documents["attachments"].struct["data"].str.len_bytes() > LONGEST_ATTACHMENT * 4 // 3).any():
        raise DataError(f"A {table} has a text over the limit of {LONGEST_ATTACHMENT // 10**6} MB. Remove or split it.")
    notes = documents.drop("attachments").with_columns(text=_texts(documents["attachments"]))
    return account.drop(table, "its text is not in the encoding that it names", notes, pl.col("text").is_null())
