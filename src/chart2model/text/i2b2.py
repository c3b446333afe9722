"""Reads and writes the XML of the 2014 i2b2/UTHealth risk-factor task: one file per note."""

import datetime
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from chart2model.errors import DataError
from chart2model.tables.read import read_bytes
from chart2model.text.note import Note
from chart2model.text.risk.tags import MEDICATION, SMOKER, TIMES, WHEN_SILENT, Tag
from chart2model.text.scoring.keys import INDICATORS

LARGEST_FILE, MOST_PARTS, DEEPEST = 100_000_000, 1_000_000, 50  # bytes; tags and attributes; levels
OFFSET = re.compile(r"[0-9]{1,9}")
PATIENT_RECORD = re.compile(r"([0-9]+)-[0-9]+")
RECORD_DATE = re.compile(r"\s*Record date:\s*(\d{4}-\d\d-\d\d)", re.IGNORECASE)
# XML 1.0 cannot hold these, even escaped.
FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Document(NamedTuple):
    note: Note
    system: str  # what follows PATIENT-RECORD in the file's name
    tags: list[Tag]
    evidence: list[str | None]  # the marked text of each tag


def xml_files(path: Path) -> list[Path]:
    """The XML files in a folder, or the path itself if it is one."""
    # Copies from macOS come with hidden "._" twins.
    return sorted(file for file in (path.glob("[!.]*") if path.is_dir() else [path]) if file.suffix.lower() == ".xml")


def read_note(path: Path) -> Note:
    """The note in a file, which need not have tags."""
    root = _parse(path)
    if root.find("TEXT") is None:
        raise DataError(f"{path.name} has no TEXT element. An i2b2 file holds its note in <TEXT>.")
    return _note(path, root)


def read_document(path: Path) -> Document:
    """The document tags come as the file spells them, less the "DCT", each with the span of its first evidence."""
    root = _parse(path)
    container = root.find("TAGS")
    if container is None:
        raise DataError(f"{path.name} has no TAGS element. Add <TAGS/> if the note has no tags.")
    for element in container:
        element.tag = element.tag.upper()
    known = [element for element in container if element.tag in INDICATORS]
    # The official scorer takes a tag with offsets for evidence, and does not score it.
    elements = [element for element in known if not {"start", "end"} & element.attrib.keys()]
    if known and not elements:
        raise DataError(f"{path.name}: every tag has offsets, so none is a document tag. Nest them in tags without.")
    note = _note(path, root)
    marked = [_read_tag(element, note.text) for element in elements]
    named = PATIENT_RECORD.match(path.stem)
    system = path.stem[named.end() :] if named else ""
    return Document(note, system, [tag for tag, _ in marked], [text for _, text in marked])


def file_name(note: Note) -> str:
    """The official scorer reads only DIGITS-DIGITS.xml. Other ids get stable digits, and `to_xml` keeps the real ones.

    >>> file_name(Note("100-01", ""))
    '100-01.xml'
    """
    if PATIENT_RECORD.fullmatch(note.note_id):
        return f"{note.note_id}.xml"
    digest = hashlib.sha256(note.note_id.encode(errors="surrogatepass")).digest()
    return f"{int.from_bytes(digest[:4])}-{int.from_bytes(digest[4:8])}.xml"


def to_xml(note: Note, tags: Sequence[Tag]) -> bytes:
    """A file for the official scorer. Each character that XML forbids becomes a space, so offsets hold."""
    text = FORBIDDEN.sub(" ", note.text)
    root = Element("root")
    named = PATIENT_RECORD.fullmatch(note.note_id)
    if not named:
        root.set("note_id", FORBIDDEN.sub(" ", note.note_id))
    if note.patient_id and not (named and named[1] == note.patient_id):
        root.set("patient_id", FORBIDDEN.sub(" ", note.patient_id))
    if note.date:
        root.set("date", note.date.isoformat())
    SubElement(root, "TEXT")
    container = SubElement(root, "TAGS")
    for number, tag in enumerate(tags):
        scored = _scored_attributes(tag)
        element = SubElement(container, tag.factor, {"id": f"DOC{number}", **scored})
        if tag.start is not None and tag.end is not None:
            span = {"start": str(tag.start), "end": str(tag.end), "text": text[tag.start : tag.end]}
            SubElement(element, tag.factor, {"id": f"E{number}", **span, **scored, "comment": ""})
    indent(root)
    # ElementTree writes no CDATA. A parser would turn a bare carriage return into a line feed, or drop it.
    data = text.replace("]]>", "]]]]><![CDATA[>").replace("\r", "]]>&#13;<![CDATA[")
    body = tostring(root, encoding="unicode").replace("<TEXT />", f"<TEXT><![CDATA[{data}]]></TEXT>", 1)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'.encode()


def _parse(path: Path) -> Element:
    data = read_bytes(path, LARGEST_FILE)
    if len(data) > MOST_PARTS and data.count(b"<") + data.count(b"=") > MOST_PARTS:
        raise DataError(f"{path.name} has more than {MOST_PARTS:,} tags and attributes. Keep one note in each file.")
    try:
        root = fromstring(data)
    except ParseError as error:
        # The parser's own message can quote the note.
        raise DataError(f"{path.name} is not well-formed XML (line {error.position[0]}). Export it again.") from None
    except DefusedXmlException:
        raise DataError(f"{path.name} declares XML entities, which are not read. Remove its DOCTYPE.") from None
    except (LookupError, ValueError):
        raise DataError(f"{path.name} declares an encoding that cannot be read. Save it as UTF-8.") from None
    if root.find("/".join("*" * DEEPEST)) is not None:
        raise DataError(f"{path.name} is nested more than {DEEPEST} deep. Check that it is an i2b2 file.")
    if len(root.findall("TEXT")) > 1 or len(root.findall("TAGS")) > 1:
        raise DataError(f"{path.name} has TEXT or TAGS more than once. Keep one note in each file.")
    return root


def _note(path: Path, root: Element) -> Note:
    text = "".join(part for element in root.findall("TEXT") for part in element.itertext())
    stem = Path(path.name.removesuffix(".gz")).stem
    date = None
    dated = RECORD_DATE.match(text)
    with suppress(ValueError):
        date = datetime.date.fromisoformat(root.get("date", dated[1] if dated else ""))
    named = None if root.get("note_id") else PATIENT_RECORD.match(stem)
    note_id, patient_id = (named[0], named[1]) if named else (root.get("note_id") or stem, None)
    return Note(note_id, text, root.get("patient_id", patient_id), date)


def _read_tag(element: Element, text: str) -> tuple[Tag, str | None]:
    if element.tag == MEDICATION:
        indicator = "+".join(filter(None, (element.get("type1"), element.get("type2"))))
    else:
        indicator = element.get("status" if element.tag == SMOKER else "indicator", "")
    time = None if element.tag in WHEN_SILENT else element.get("time", "").lower().removesuffix(" dct") or None
    for mark in element:
        # A mark with no span has offsets of -1.
        if OFFSET.fullmatch(mark.get("start", "")) and OFFSET.fullmatch(mark.get("end", "")):
            start, end = int(mark.attrib["start"]), int(mark.attrib["end"])
            return Tag(element.tag, indicator, time, start, end), mark.get("text") or text[start:end] or None
    return Tag(element.tag, indicator, time), None


def _scored_attributes(tag: Tag) -> dict[str, str]:
    if tag.factor in WHEN_SILENT:
        return {"status" if tag.factor == SMOKER else "indicator": tag.indicator}
    time = f"{tag.time} DCT" if tag.time in TIMES else tag.time or ""
    if tag.factor != MEDICATION:
        return {"time": time, "indicator": tag.indicator}
    first, _, second = tag.indicator.partition("+")
    return {"time": time, "type1": first, "type2": second}
