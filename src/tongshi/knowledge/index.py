"""This node's keyword index: a cache of the stored passages, with one writer at a time."""

import shutil
from functools import lru_cache
from pathlib import Path, PurePosixPath

import tantivy
from filelock import FileLock
from sqlalchemy import Connection
from tantivy import Occur, Query

from tongshi.jsontext import dumps, loads
from tongshi.knowledge.access import Clearance, path_key
from tongshi.language.terms import fold, grams, words
from tongshi.store import documents
from tongshi.store.documents import Passage

# The folder's name. A change to the schema or the terms takes a new one, and the index is built again.
_FORMAT = "index-1"
_DOCUMENTS_AT_ONCE = 200


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("id", "document", "path_key"):
        builder.add_text_field(name, stored=name == "id", tokenizer_name="raw", index_option="basic")
    for name in ("words", "grams"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


def searchable(passage: Passage) -> str:
    """A passage with the names above it, folded."""
    name = PurePosixPath(passage.document).stem
    title = passage.section.partition(" > ")[0]
    return fold(f"{'' if title and title[-4:] in name else name} {passage.section} {passage.text}")


@lru_cache(maxsize=256)
def _paths(expression: str) -> Query:
    return Query.const_score_query(Query.regex_query(_SCHEMA, "path_key", expression), 0)


class KeywordIndex:
    def __init__(self, data: Path) -> None:
        self.version: str | None = None
        self._folder = data / _FORMAT
        self._manifest = self._folder / "documents.json"
        self._searcher = tantivy.Index(_SCHEMA).searcher()

    def follow(self, connection: Connection) -> None:
        """Catches up with the database, unless another process already has. Blocks, so call it in a thread."""
        with FileLock(self._folder.with_suffix(".lock")):
            index, held = self._open()
            version = documents.version(connection)
            wanted = {path: d.digest for path, d in documents.listing(connection).items() if not d.error}
            if stale := [path for path in held | wanted if held.get(path) != wanted.get(path)]:
                # Marked first, so that a process killed from here on leaves them to be indexed again.
                self._save(held | dict.fromkeys(stale, ""))
                _rewrite(index, connection, stale)
                # A document replaced while we read may be in the index in either state.
                now = documents.listing(connection)
                unsure = [path for path in stale if (now[path].digest if path in now else None) != wanted.get(path)]
                self._save(wanted | dict.fromkeys(unsure, ""))
                index.reload()
            self._searcher, self.version = index.searcher(), version

    def search(self, folded: str, clearance: Clearance, limit: int) -> list[tuple[str, float]]:
        """Passage ids and scores, best first. Closed documents are left out before the best are chosen."""
        terms = [("words", word) for word in words(folded, overlapping=True)] + [("grams", g) for g in grams(folded)]
        if not terms or clearance.only == "":
            return []
        any_term = [
            (Occur.Should, Query.term_query(_SCHEMA, *term, index_option="freq")) for term in dict.fromkeys(terms)
        ]
        query = Query.boolean_query(any_term)
        if clearance.closed:
            query = query.and_must_not_match(_paths(clearance.closed))
        if clearance.only:
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, _paths(clearance.only))])
        searcher = self._searcher
        hits = searcher.search(query, limit, count=False).hits
        return [(searcher.doc(address)["id"][0], score) for score, address in hits]

    def share_with(self, word: str) -> float:
        """The share of passages that hold a word, smoothed so that it is never 0 or 1."""
        searcher = self._searcher
        return min(searcher.doc_freq("words", word) + 0.5, searcher.num_docs + 0.5) / (searcher.num_docs + 1)

    def _open(self) -> tuple[tantivy.Index, dict[str, str]]:
        try:
            held, index = loads(self._manifest.read_bytes()), tantivy.Index.open(str(self._folder))
        except (OSError, ValueError):  # missing or damaged, and the database has all that was in it
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
            held, index = {}, tantivy.Index(_SCHEMA, str(self._folder))
            self._save(held)
        index.config_reader(reload_policy="manual")
        return index, held

    def _save(self, held: dict[str, str]) -> None:
        draft = self._manifest.with_suffix(".new")
        draft.write_text(dumps(held), encoding="utf-8")
        draft.replace(self._manifest)


def _rewrite(index: tantivy.Index, connection: Connection, paths: list[str]) -> None:
    writer = index.writer(heap_size=64_000_000, num_threads=1)
    for path in paths:
        writer.delete_documents_by_term("document", path)
    for start in range(0, len(paths), _DOCUMENTS_AT_ONCE):
        for passage in documents.passages_of(connection, paths[start : start + _DOCUMENTS_AT_ONCE]):
            text = searchable(passage)
            entry = tantivy.Document(id=passage.id, document=passage.document, path_key=path_key(passage.document))
            entry.add_text("words", " ".join(words(text, overlapping=True)))
            entry.add_text("grams", " ".join(grams(text)))
            writer.add_document(entry)
    writer.commit()
    writer.wait_merging_threads()
