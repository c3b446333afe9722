"""Dates in a note: absolute, or relative to the note's own. The order of day and month is never guessed."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from chart2model.cores import cached_property
from chart2model.tables.settings import DateOrder
from chart2model.text.lexicon import Lexicon
from chart2model.text.lexicon.patterns import WORD_GAP, any_of

When = Literal["today", "earlier", "later"]
Precision = Literal["day", "month", "year"]

HEADER_LENGTH = 400
DAYS_AHEAD = 31
VAGUE_COUNT = 3  # "years ago" and "several months ago" are placed in time, but given no date
NUMERIC = re.compile(r"(?<![\d/.-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d/])")
LINE = re.compile(".+")
WORD = re.compile(r"(?:\d(?:st|nd|rd|th))?([a-z]+)")  # the month in 31stMarch, without the day's ending
BEFORE_DAY = re.compile(r"(?:\b(?:on|from|labs|dated?)|^|\n|\()[\s:]*$")
LOOKS_BACK = re.compile(r"\b(last|since)\s+$")
BEFORE_MONTH = re.compile(r"\b(?:in|since|quit|until)\s+$")


class Time(NamedTuple):
    start: int
    end: int
    when: When | None  # None for a date in a note that has none of its own
    date: datetime.date | None = None  # the first day of a month or year; None if it is vague or has two readings
    precision: Precision | None = None
    days_ago: int | None = None  # roughly


class DateWords:
    def __init__(self, lexicon: Lexicon) -> None:
        words = lexicon.tables["dates"]
        self.months = {name: number for number, each in enumerate(words["months"], 1) for name in lexicon.phrases(each)}
        self.days_in, self.counts = (
            {name: int(size) for size, names in words[key].items() for name in lexicon.phrases(names)}
            for key in ("days_in", "counts")
        )
        self.own_date, self.other_date = (lexicon.pattern(words[key]) for key in ("own_date", "other_date"))
        month, unit, count = any_of(self.months), any_of(self.days_in), any_of(self.counts)
        said = {
            key: any_of(lexicon.phrases(words[key])) for key in ("ago", "today", "yesterday", "tomorrow", "earlier")
        }
        year, nth = r"(?:19|20)\d\d", r"(?:st|nd|rd|th)?"
        gap, joint = WORD_GAP, rf"(?:[/-]|{WORD_GAP})?"
        self.pattern = re.compile(
            rf"""(?<![\w.])(?:(?=\d)(?<!\d/)(?:
                (?P<iso>{year}[-/.]\d\d?[-/.]\d\d?)(?:t[\d:]+)?
                | (?P<numeric>\d\d?(?P<mark>[-/.])\d\d?(?P=mark)(?:{year}|\d\d))(?!/)
                | (?P<month_year>\d\d?/{year}|{year}-[01]\d)
                | (?P<day_name>\d\d?{nth}{joint}(?:of{gap})?{month}(?:\.?,?{joint}{year}|[-/]\d\d)?)
                | (?P<fraction_ago>\d\d?/(?:7|52|12)[ \n]+{said["ago"]})
                | (?P<short>\d\d?/\d\d?)(?![/%]|\.\d|[ ]?mg)
                | (?P<year>{year})(?![/%]|\.\d|[ ]?(?:mg|mcg|ml|cc|u|iu|units?|k?cal\w*|g|hrs|hours|ada|bid|daily)\b)
            ) | (?P<name_day>{month}\.?{gap}\d\d?{nth}(?:,?{gap}{year})?)(?![/%]|\.\d)
            | (?P<name_year>{month}\.?,?{joint}(?:of{gap})?(?:{year}|'\d\d))
            | (?:in|since|last|from|until|this){gap}(?P<name>{month})(?![.,]?{joint}(?:of{gap})?'?\d)
            | (?P<ago>(?:(?:\d+(?:\.\d+)?\+?|{count}\b)(?:-|{gap})?)?{unit}[ \n]+{said["ago"]})
            | (?P<ahead>(?:in{gap}(?:\d+{gap}?|{count}{gap})|next{gap}){unit})(?!s?[ \n]+ago)
            | (?P<last>last{gap}{unit})
            | (?P<short_year>'\d\d)
            | (?P<today>{said["today"]}) | (?P<yesterday>{said["yesterday"]}) | (?P<tomorrow>{said["tomorrow"]})
            | (?P<earlier>{said["earlier"]})(?![ ]\d[ ][a-z]+s:)
            )(?!\w)""",
            re.VERBOSE,
        )


class Calendar:
    """Reads the dates of one note, whose text is given in lower case."""

    def __init__(self, words: DateWords, text: str, date: datetime.date | None, order: DateOrder | None) -> None:
        self.words, self.text, self._given_date, self._given_order = words, text, date, order

    def times(self, start: int, end: int, in_table: bool = False) -> list[Time]:
        found = (self._read(match, in_table) for match in self.words.pattern.finditer(self.text, start, end))
        return [time for time in found if time]

    @cached_property
    def date(self) -> datetime.date | None:
        """The note's own: as given, or else as its first lines state it."""
        if self._given_date:
            return self._given_date
        for line in LINE.finditer(self.text, 0, HEADER_LENGTH):
            label_start = line.start()
            for match in self.words.pattern.finditer(self.text, *line.span()):
                if match.lastgroup in ("iso", "numeric", "day_name", "name_day"):
                    label, label_start = self.text[label_start : match.start()][-25:], match.end()
                    is_own = not label.strip() or (self.words.own_date.search(label) and label.count(" ") < 6)
                    if is_own and not self.words.other_date.search(label):
                        readings = set(self._readings(match, None))
                        if len(readings) == 1:
                            return readings.pop()
        return None

    @cached_property
    def order(self) -> DateOrder | None:
        """As the note shows it, by a date that can be read only one way or that is the note's own. Else as given."""
        shown: set[DateOrder] = set()
        own = self._given_date and (self._given_date.day, self._given_date.month, self._given_date.year % 100)
        for match in NUMERIC.finditer(self.text):
            first, second, year = int(match[1]), int(match[3]), int(match[4]) % 100
            if first != second and 0 < min(first, second) <= 12 and max(first, second) <= 31:
                if first > 12 or (first, second, year) == own:
                    shown.add("day-first")
                elif second > 12 or (second, first, year) == own:
                    shown.add("month-first")
        return shown.pop() if len(shown) == 1 else self._given_order

    def _read(self, match: re.Match[str], in_table: bool) -> Time | None:
        kind, (start, end) = match.lastgroup, match.span()
        if kind == "earlier":
            return Time(start, end, "earlier")
        if kind in ("today", "yesterday", "tomorrow"):
            return self._relative(match, {"today": 0, "yesterday": 1, "tomorrow": -1}[kind], 1)
        if kind in ("ago", "ahead", "last", "fraction_ago"):
            return self._counted(match)
        precision: Precision = "year" if kind in ("year", "short_year") else "day"
        if kind in ("month_year", "name_year", "name"):
            precision = "month"
        elif kind == "short":
            before = self.text[max(start - 12, 0) : start]
            first, second = match[0].split("/")
            if int(second) > 31 or (len(second) == 2 and BEFORE_MONTH.search(before)):
                precision = "month"
            # Otherwise it may be a grade, a score or a dose.
            if not (
                in_table
                or first[0] == "0"
                or second[0] == "0"
                or BEFORE_DAY.search(before)
                or BEFORE_MONTH.search(before)
            ):
                return None
        today = self.date
        readings = set(self._readings(match, today, precision))
        if not readings:
            undated = today is None and kind in ("short", "name", "day_name", "name_day")
            return Time(start, end, "earlier") if undated else None
        if today in readings and precision == "day":
            readings = {today}
        date = min(readings)
        if today is None:
            return Time(start, end, None, *((date, precision) if len(readings) == 1 else ()))
        when: When = "today" if date == today and precision == "day" else "later" if date > today else "earlier"
        if len(readings) > 1:
            return Time(start, end, when)
        middle = {"day": 0, "month": 15, "year": 182}[precision]
        return Time(start, end, when, date, precision, (today - date).days - middle)

    def _readings(
        self, match: re.Match[str], today: datetime.date | None, precision: Precision = "day"
    ) -> Iterator[datetime.date]:
        kind = match.lastgroup or ""
        numbers = [int(digits) for digits in re.findall(r"\d+", match[kind])]
        named = [self.words.months[word] for word in WORD.findall(match[kind]) if word in self.words.months]
        forms: list[tuple[int | None, int, int]]
        if kind == "iso":
            forms = [(numbers[0], numbers[1], numbers[2])]
        elif kind in ("year", "short_year"):
            forms = [(numbers[0], 1, 1)]
        elif named and kind in ("name", "name_year"):
            forms = [(numbers[0] if numbers else None, named[0], 1)]
        elif named:
            forms = [(numbers[1] if numbers[1:] else None, named[0], numbers[0])]
        elif precision == "month":
            forms = [(numbers[0], numbers[1], 1) if numbers[0] > 1000 else (numbers[1], numbers[0], 1)]
        else:
            year, (first, second) = numbers[2] if numbers[2:] else None, numbers[:2]
            forms = [(year, first, second), (year, second, first)]
            if max(first, second) <= 12 and first != second and self.order:
                forms = [forms[self.order == "day-first"]]
        for year, month, day in forms:
            with suppress(ValueError, OverflowError):  # there is no such day
                if year is not None:
                    yield datetime.date(_in_full(year, today), month, day)
                elif today:
                    latest = today + datetime.timedelta(self._days_ahead(match, today))
                    yield datetime.date(latest.year - ((month, day) > (latest.month, latest.day)), month, day)

    def _days_ahead(self, match: re.Match[str], today: datetime.date) -> int:
        """How far after today a date with no year may lie. In March, "last March" is a year ago."""
        start = match.start(match.lastgroup or 0)
        if not (back := LOOKS_BACK.search(self.text, max(start - 24, 0), start)):
            return DAYS_AHEAD
        return -today.day if (back[1], match.lastgroup) == ("last", "name") else 0

    def _counted(self, match: re.Match[str]) -> Time:
        said = match[0]
        if match.lastgroup == "fraction_ago":  # British shorthand: 3/7 is days, 3/52 weeks and 3/12 months
            count, parts = map(int, re.findall(r"\d+", said))
            return self._relative(match, count, {7: 1, 52: 7, 12: 30}[parts])
        words = re.findall(r"[\d.]+|[a-z]+", said)
        size = next((self.words.days_in[word] for word in words if word in self.words.days_in), 0)
        if not size:  # a site's unit of several words
            return Time(*match.span(), "later" if match.lastgroup == "ahead" else "earlier")
        counts = [float(word) if word[0].isdigit() else self.words.counts.get(word, 0) for word in words]
        amount = 2 if "couple" in words else max(counts) or (match.lastgroup != "ago")
        if not amount:
            return Time(*match.span(), "earlier", days_ago=size * (VAGUE_COUNT if words[0].endswith("s") else 1))
        return self._relative(match, -amount if match.lastgroup == "ahead" else amount, size)

    def _relative(self, match: re.Match[str], count: float, size: int) -> Time:
        days = round(min(max(count * size, -40_000), 40_000))
        when: When = "today" if days == 0 else "earlier" if days > 0 else "later"
        today = self.date
        if today is None or not 200 < today.year < 9800:
            return Time(*match.span(), when, days_ago=days)
        if size < 30:
            return Time(*match.span(), when, today - datetime.timedelta(days), "day", days)
        year, month = divmod(
            today.year * 12 + today.month - 1 - round(days / size * (size // 30 if size < 3650 else 120)), 12
        )
        if size == 30:
            return Time(*match.span(), when, datetime.date(year, month + 1, 1), "month", days)
        return Time(*match.span(), when, datetime.date(year, 1, 1), "year", days)


def _in_full(year: int, today: datetime.date | None) -> int:
    """A year of two digits is at most the next."""
    latest = (today or datetime.date.today()).year + 1
    return year if year >= 100 else latest - (latest - year) % 100
