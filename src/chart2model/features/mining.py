"""Concepts that most reference articles on a condition mention (AFEP; Yu et al. 2015). No labels are used."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import polars as pl

from chart2model.errors import DataError, UserError
from chart2model.features.vocabularies import vocabulary_terms
from chart2model.records.folder import visible_files
from chart2model.records.html_text import html_text
from chart2model.tables.read import format_of, read_text
from chart2model.tables.write import check_format, write_table

ARTICLE_FORMATS = (".txt", ".md", ".html", ".htm")
WORD = r"[^\W_]+"
LONGEST_TERM, LONGEST_PHRASE, LONGEST_ACRONYM = 6, 3, 4  # words, words and letters
Span = tuple[int, str]  # the article, and the text as it is written there


def mine_concepts(
    articles: Sequence[str | Path],
    out: str | Path | None = None,
    *,
    vocabulary: str | Path | None = None,
    min_articles: int | None = None,
) -> pl.DataFrame:
    """A term list: `concept`, `term`, and the number of `articles` that mention the concept."""
    if out is not None:
        check_format(Path(out))
        if Path(out).exists():
            raise UserError(f"{out} already exists, and may have been edited. Choose another name.")
    texts = [_clauses(path) for path in _article_files(articles)]
    needed = min_articles or math.ceil(len(texts) / 2)
    general = set(re.sub(r"#.*", "", files(__package__).joinpath("general_words.txt").read_text("utf-8")).split())
    if vocabulary is None:
        spans, synonyms = _phrases(texts, general, needed), {}
    else:
        spans = _covering(_matches(texts, Path(vocabulary), general), needed)
        synonyms = _synonyms(Path(vocabulary), list(spans), general)
    rows = []
    for concept, own in spans.items():
        written = Counter(_as_term(text) for _, text in own)
        name = min(written, key=lambda term: (-written[term], term))
        terms = {
            _key(" ".join(re.findall(WORD, term))): term
            for term in sorted([*synonyms.get(concept, ()), *written], reverse=True)
        }
        rows += [(name, term, _articles(own), concept if vocabulary else None) for term in terms.values()]
    if not rows:
        raise DataError(f"No concept is in {needed} of the {len(texts)} articles. Lower min_articles, or add articles.")
    schema = {"concept": pl.String, "term": pl.String, "articles": pl.Int32, "id": pl.String}
    found = pl.DataFrame(rows, schema, orient="row").sort(-pl.col("articles"), "concept", "term")
    found = found if vocabulary else found.drop("id")
    if out is not None:
        write_table(found, Path(out))
    return found


def _article_files(articles: Sequence[str | Path]) -> list[Path]:
    paths = [
        file
        for each in map(Path, articles)
        for file in visible_files(each)
        if file == each or format_of(file) in ARTICLE_FORMATS
    ]
    if not paths or any(format_of(path) not in ARTICLE_FORMATS for path in paths):
        raise DataError(f"Give articles as files that end in {', '.join(ARTICLE_FORMATS)}. Save a PDF as text first.")
    return list(dict.fromkeys(paths))


def _clauses(path: Path) -> list[list[str]]:
    """The runs of words that no punctuation breaks."""
    text = html_text(read_text(path)) if "htm" in format_of(path) else read_text(path)
    return [re.findall(WORD, clause) for clause in re.split(r"[.,;:!?()\[\]\"“”|•*#/]|\n\s*\n|\n(?=\s*[-A-Z])", text)]


def _key(words: str) -> str:
    """Case and a final s do not count. `_KEY` does the same to a column, and takes out its punctuation."""
    return words.lower().removesuffix("s")


_KEY = pl.col("term").str.replace_all(r"[\W_]+", " ").str.strip_chars().str.to_lowercase().str.strip_suffix("s")


def _as_term(text: str) -> str:
    """An acronym keeps its capitals, so that it matches only in them."""
    return text if text.isupper() and len(text) <= LONGEST_ACRONYM else text.lower()


def _is_general(text: str, general: set[str]) -> bool:
    words = re.findall(WORD, _as_term(text))
    return len(text) < 3 or all(
        word in general or word.removesuffix("s") in general or word.isdecimal() for word in words
    )


def _articles(spans: Sequence[Span]) -> int:
    return len({article for article, _ in spans})


def _runs(clauses: list[list[str]], longest: int) -> set[str]:
    return {
        " ".join(words[start : start + size])
        for words in clauses
        for size in range(1, longest + 1)
        for start in range(len(words) - size + 1)
    }


def _longest_first(texts: Sequence[list[list[str]]], keys: set[str]) -> dict[str, list[Span]]:
    """The spans of each key. Words that a longer key takes are not given to a shorter."""
    spans: dict[str, list[Span]] = defaultdict(list)
    longest = max((key.count(" ") + 1 for key in keys), default=0)
    for article, clauses in enumerate(texts):
        for words in clauses:
            start = 0
            while start < len(words):
                sizes = range(min(longest, len(words) - start), 0, -1)
                size = next((size for size in sizes if _key(" ".join(words[start : start + size])) in keys), 0)
                if size:
                    text = " ".join(words[start : start + size])
                    spans[_key(text)].append((article, text))
                start += size or 1
    return spans


def _phrases(texts: Sequence[list[list[str]]], general: set[str], needed: int) -> dict[str, list[Span]]:
    """Without a vocabulary, a concept is a short phrase that neither starts nor ends with a general word."""
    is_general, seen = cache(partial(_is_general, general=general)), Counter[str]()

    def is_phrase(words: list[str]) -> bool:
        joined = len(words) < 3 or words[1] == "of" or not is_general(words[1])
        return joined and not is_general(words[0]) and not is_general(words[-1])

    for clauses in texts:
        seen.update({_key(text) for text in _runs(clauses, LONGEST_PHRASE) if is_phrase(text.split())})
    common = {key for key, articles in seen.items() if articles >= needed}
    return {key: own for key, own in _longest_first(texts, common).items() if _articles(own) >= needed}


def _matches(texts: Sequence[list[list[str]]], vocabulary: Path, general: set[str]) -> dict[str, list[Span]]:
    written = set[str]().union(*(_runs(clauses, LONGEST_TERM) for clauses in texts))
    runs = pl.DataFrame({"term": list(written)}, {"term": pl.String}).select(text="term", key=_KEY)
    is_general, concepts = cache(partial(_is_general, general=general)), defaultdict(set)
    for part in vocabulary_terms(vocabulary):
        for concept, term, key, text in part.with_columns(key=_KEY).join(runs, on="key").rows():
            if not is_general(text) and (_as_term(term).islower() or (term in written and not is_general(term))):
                concepts[key].add(concept)
    spans: dict[str, list[Span]] = defaultdict(list)
    for key, own in _longest_first(texts, set(concepts)).items():
        for concept in concepts[key]:
            spans[concept] += [span for span in own if not is_general(span[1])]
    return spans


def _covering(spans: Mapping[str, list[Span]], needed: int) -> dict[str, list[Span]]:
    """Of concepts that share spans, the one that covers most is kept."""
    waiting = sorted((-len(own), concept) for concept, own in spans.items() if _articles(own) >= needed)
    kept, covered = {}, set[Span]()
    while waiting:
        size, concept = heapq.heappop(waiting)
        left = sum(span not in covered for span in spans[concept])
        if left == -size:  # the others can only have shrunk, so it is still the best
            kept[concept] = spans[concept]
            covered.update(spans[concept])
        elif left:
            heapq.heappush(waiting, (-left, concept))
    return kept


def _synonyms(vocabulary: Path, concepts: list[str], general: set[str]) -> dict[str, list[str]]:
    """Those that a note might use: no inverted forms or qualifiers, and no short ones that the articles lack."""
    term, found = pl.col("term"), defaultdict(list)
    plain = ~term.str.contains(r"[,(\[;^:]|\bNOS\b") & (term.str.count_matches(WORD) <= LONGEST_TERM)
    for part in vocabulary_terms(vocabulary):
        for concept, text in part.filter(
            pl.col("id").is_in(concepts), plain, term.str.len_chars() > LONGEST_ACRONYM
        ).rows():
            if not _is_general(text, general):
                found[concept].append(text.lower())
    return found
