"""Prometheus metrics. Workers on one machine add theirs up through a shared folder."""

import os
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from ogive.service.sessions.manager import SessionManager

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics(Collector):
    def __init__(self, manager: SessionManager) -> None:
        self._manager, self._registry = manager, CollectorRegistry()
        self.requests = Histogram(
            "ogive_request_seconds",
            "The time taken to reply.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=None,
        )
        shared = SHARED_FOLDER in os.environ
        self._registry.register(MultiProcessCollector(None) if shared else self.requests)  # type: ignore[no-untyped-call]
        self._registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        self._manager.close_overdue()
        counts: Counter[tuple[str, str]] = Counter()
        for kind in self._manager.store.counts():
            counts[kind.design, kind.state] += kind.sessions
        about = "The sessions in the database."
        sessions = GaugeMetricFamily("ogive_sessions", about, labels=["design", "state"])
        for labels, count in counts.items():
            sessions.add_metric(labels, count)
        yield sessions

    def text(self) -> bytes:
        return generate_latest(self._registry)
