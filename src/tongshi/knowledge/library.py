"""The knowledge base as the rest of the product uses it."""

import asyncio
from dataclasses import dataclass

from tongshi.knowledge.access import Clearance, covers
from tongshi.knowledge.index import KeywordIndex, searchable
from tongshi.knowledge.relevance import Question
from tongshi.knowledge.sync import SyncReport, sync
from tongshi.language.terms import fold
from tongshi.marks import LOCAL_ONLY
from tongshi.people import User
from tongshi.reply import Citation
from tongshi.store import documents
from tongshi.store.database import Database
from tongshi.store.documents import Passage
from tongshi.workspace.loader import Workspace

_QUERY_CHARACTERS = 500
_CANDIDATES = 10


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    coverage: float
    marks: list[str]

    @property
    def citation(self) -> Citation:
        return Citation(document=self.passage.document, section=self.passage.section, text=self.passage.text)


class Library:
    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._workspace, self._database = workspace, database
        self._rules = workspace.settings.knowledge.access
        self._index = KeywordIndex(workspace.data)
        self._busy = asyncio.Lock()
        self._first_sync: asyncio.Task[SyncReport] | None = None

    async def sync(self) -> SyncReport:
        async with self._busy:
            report = await sync(self._workspace.knowledge, self._database)
            await self._database.read(self._index.follow)
            return report

    async def ready(self) -> None:
        """The first search of a process looks at the folder, so that nobody has to run a sync first."""
        if self._index.version is None:
            if self._first_sync is None or self._first_sync.done():
                self._first_sync = asyncio.create_task(self.sync())
            await asyncio.shield(self._first_sync)

    async def close(self) -> None:
        if self._first_sync:
            self._first_sync.cancel()
            await asyncio.wait([self._first_sync])

    async def search(self, text: str, user: User, limit: int, for_outside_model: bool = False) -> list[Hit]:
        await self.ready()
        folded, clearance = fold(text[:_QUERY_CHARACTERS]), Clearance(self._rules, user, for_outside_model)
        while True:
            scores = dict(self._index.search(folded, clearance, max(limit, _CANDIDATES)))
            version, existing = await self._database.read(documents.recheck, list(scores))
            # While a sync is under way the index lags behind, and the recheck alone keeps old passages out.
            if version == self._index.version or self._busy.locked():
                break
            async with self._busy:
                await self._database.read(self._index.follow)
        question = Question(folded, self._index.share_with)
        hits, best = [], max(scores.values(), default=1)
        for passage_id, keyword_score in scores.items():
            if (passage := existing.get(passage_id)) and clearance.opens(passage.document):
                content = searchable(passage)
                score = keyword_score / best + 0.5 * question.directness(content)
                hits.append(Hit(passage, score, question.coverage(content), self._marks(passage.document)))
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def _marks(self, path: str) -> list[str]:
        return [LOCAL_ONLY] if any(rule.local_only and covers(rule, path) for rule in self._rules) else []
