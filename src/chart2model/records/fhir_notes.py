"""The text of FHIR attachments. One that has only an address is never fetched."""

import base64
import binascii
import re

import polars as pl

from chart2model.records.account import Account
from chart2model.records.html_text import html_text


def _text(content_type: str, data: str | None) -> str | None:
    charset = re.search(r"charset=\"?([\w-]+)", content_type)
    try:
        text = base64.b64decode(data or "").decode(charset[1] if charset else "utf-8")
    except (binascii.Error, LookupError, ValueError):
        return None
    return html_text(text) if "html" in content_type else text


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
    texts = [_text((each["contentType"] or "").lower(), each["data"]) for each in documents["attachments"]]
    notes = documents.drop("attachments").with_columns(text=pl.Series(texts, dtype=pl.String))
    return account.drop(table, "its text is not in the encoding that it names", notes, pl.col("text").is_null())
