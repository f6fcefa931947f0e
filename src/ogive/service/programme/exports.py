"""Tables to download, in the layouts that `ogive score` and `ogive calibrate` read.

`id` is the session's, since an examinee may take a test twice. Values are the corrected ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, tee
from typing import Any, Literal

from ogive._core.batches import batches
from ogive._core.errors import InputError
from ogive.irt.bank import trait_columns
from ogive.service.programme.downloads import Download
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import designs
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import Estimate, SessionRecord, timestamp

TableName = Literal["results", "responses", "wide", "rescores"]
Cells = dict[str, Any]

_ANSWER_COLUMNS = "item response position option outcome seconds answered_at entered"


class SessionExport:
    """The sessions are those that matched as it began. Each is read only when its row is due."""

    def __init__(
        self, manager: SessionManager, name: str, selection: Selection, original: bool = False
    ) -> None:
        manager.close_overdue()
        self._catalog, self._store = manager.catalog, manager.store
        self._answered: dict[int, int] = {}
        self._served, self._original = manager.catalog.served.get(name), original
        self._selection, self._numbers = selection, self._store.numbers(selection)
        self._roster_columns = designs.read_list(manager.database, name, "roster_columns")

    def table(self, name: TableName) -> Download:
        if name == "results":
            return self._with_roster(_columns(self._results(self._samples())))
        if name == "responses":
            samples = self._samples()
            has_rescores = any(record.rescore for record in samples)
            own = _ANSWER_COLUMNS.split() + ["original_response"] * has_rescores
            columns = _columns([*map(self._who, samples), own])
            return Download(columns, self._responses(self._records(self._numbers)))
        # Which items were answered, or which versions were used, only a first pass can tell.
        rows = self._wide if name == "wide" else self._rescores
        columns = _columns(rows(self._records(self._numbers)))
        return Download(columns, rows(self._records(self._numbers)))

    def _samples(self) -> list[SessionRecord]:
        """One session of each kind shows which columns there are, so rows can follow at once."""
        found = self._records(self._store.first_of_each_kind(self._selection))
        return sorted(found, key=lambda record: not record.stop_reason)

    def _records(self, numbers: Sequence[int]) -> Iterator[SessionRecord]:
        for record in self._store.numbered(numbers):
            yield record.replace(rescore=None, rescored_under=None) if self._original else record

    def _with_roster(self, own: list[str]) -> Download:
        taken = set(map(str.casefold, own))
        headings = {n: f"roster_{n}" if n.casefold() in taken else n for n in self._roster_columns}
        records, again = tee(self._records(self._numbers))
        rows = (
            row | {heading: record.attributes.get(name) for name, heading in headings.items()}
            for record, row in zip(records, self._results(again), strict=True)
        )
        return Download(_columns([headings.values(), own]), rows)

    def _results(self, records: Iterable[SessionRecord]) -> Iterator[Cells]:
        for record in records:
            current = record.rescore or record
            row = self._who(record) | {
                **self._scores(current.version, current.estimate if record.stop_reason else None),
                "state": record.state,
                "stop_reason": record.stop_reason,
                "items": len(record.log),
                "started_at": timestamp(record.started_at),
                "ended_at": timestamp(record.ended_at),
                "version": current.version,
                "out_of_date": "yes" if record.is_out_of_date(self._served) else None,
                "extra_time_percent": record.extra_time_percent,
            }
            if record.rescore:
                original = self._scores(record.version, record.estimate)
                row |= {f"original_{name}": value for name, value in original.items()}
                row["original_version"] = record.version
                row["rescored_at"] = timestamp(record.rescore.scored_at)
            yield row

    def _responses(self, records: Iterable[SessionRecord]) -> Iterator[Cells]:
        for record in records:
            who, left_out = self._who(record), record.rescore.left_out if record.rescore else ()
            for at, entry in enumerate(record.corrected().log):
                if entry.item not in left_out:
                    yield who | {
                        "item": entry.item,
                        "response": entry.response,
                        "position": at + 1,
                        "option": entry.option,
                        "outcome": entry.outcome,
                        "seconds": entry.seconds,
                        "answered_at": timestamp(entry.answered_at),
                        "entered": entry.entered,
                        "original_response": record.log[at].response if record.rescore else None,
                    }

    def _wide(self, records: Iterable[SessionRecord]) -> Iterator[Cells]:
        for record in records:
            who, left_out = self._who(record), record.rescore.left_out if record.rescore else ()
            # An answer that came after the first pass might have no column.
            answered = self._answered.setdefault(record.number, len(record.log))
            answers = {
                entry.item: entry.response
                for entry in record.corrected().log[:answered]
                if entry.response is not None and entry.item not in left_out
            }
            for item in who.keys() & answers.keys():
                raise InputError(f"item {item} has another column's name. Export responses.csv.")
            if answers:
                yield who | answers

    def _rescores(self, records: Iterable[SessionRecord]) -> Iterator[Cells]:
        for batch in batches(records, 200):
            history = self._store.rescores([record.id for record in batch])
            for record in batch:
                for rescore in history[record.id]:
                    yield self._who(record) | {
                        **self._scores(rescore.version, rescore.estimate),
                        "left_out": len(rescore.left_out),
                        "scored_at": timestamp(rescore.scored_at),
                        "version": rescore.version,
                        "original_version": record.version,
                    }

    def _who(self, record: SessionRecord) -> Cells:
        by = self._catalog.columns_of(record.rescored_under or record.version).by
        group = {by: record.prior_group} if by else {}
        return {"id": record.id, "examinee": record.examinee} | group

    def _scores(self, version: str, estimate: Estimate | None) -> Cells:
        traits = self._catalog.columns_of(version).traits
        names = [*trait_columns("theta", traits), *trait_columns("se", traits), "status"]
        if estimate is None:
            return dict.fromkeys(names)
        values = [*estimate.theta, *estimate.se, estimate.status]
        return dict(zip(names, values, strict=True)) | estimate.report


def _columns(rows: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(chain(["id", "examinee"], chain.from_iterable(rows))))
