"""The review app's pane of notes, alone in Chromium."""

import re

import pytest
from programs import chromium

from chart2model.web.rendering import STATIC_FOLDER

pytest.importorskip("playwright.sync_api", reason="needs playwright")


def test_words_that_two_terms_match_are_shown_once():
    modules = "".join((STATIC_FOLDER / name).read_text("utf-8") for name in ("dom.js", "notes.js"))
    script = re.sub(r"(?m)^import .*|^export ", "", modules)
    text = "Chest pain, then <b>fever</b>."  # as marked by the terms "chest pain", "chest-pain" and "fever"
    note = {"note_id": "1", "date": "", "day": 0, "text": text, "marks": [[0, 10, []], [0, 10, []], [20, 25, []]]}
    with chromium() as browser:
        page = browser.new_page()
        page.set_content('<div id="notes"></div><span id="hits"></span>')
        page.evaluate(f"note => {{ {script}; new Notes([note]); }}", note)
        assert page.locator(".text").text_content() == text
        assert page.locator("mark").all_text_contents() == ["Chest pain", "fever"]
        assert page.locator("#hits").text_content() == "2 hits"
