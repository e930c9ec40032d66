"""A batch of many keys' rows, judged key by key and on several cores, with the loop's results."""

import copy
import os
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from operator import itemgetter

import numpy as np

from streamdepth.batch import Batch
from streamdepth.fleet.plan import Plan
from streamdepth.fleet.roster import Roster, Starter
from streamdepth.incidents.events import IncidentEvent
from streamdepth.monitor.protocol import Judging, Monitor
from streamdepth.monitor.writer import VerdictWriter
from streamdepth.results import Verdicts

# With fewer rows, a key's time goes to Python, where threads only wait for each other.
MIN_ROWS_A_KEY_FOR_THREADS, MIN_ROWS_FOR_THREADS = 64, 2000
MAX_THREADS = 4


class FleetBatch:
    """Admits each row in its turn, and then lets each monitor judge its rows at once."""

    def __init__(self, roster: Roster, start: Starter, like: Monitor, batch: Batch) -> None:
        self._noticed: list[tuple[int, int, IncidentEvent]] = []
        self._like, self._batch = like, batch
        plan = Plan(roster, start, like, batch)
        self._shares, self._retired = deque(plan.shares.values()), plan.retired

    def learn(self) -> None:
        """The rows are known to be healthy, so no incident opens, and absences become habits."""
        batch = self._batch
        for share in self._shares:
            if not (rows := share.positions):
                continue
            clock = None if batch.clock is None else batch.clock[rows]
            offsets = None if batch.utc_offsets is None else batch.utc_offsets[rows]
            share.monitor.learn_batch(
                Batch(batch.names, batch.values[rows], clock=clock, utc_offsets=offsets)
            )

    def judge(self, bands: bool, waiting: Sequence[IncidentEvent]) -> Verdicts:
        """The `waiting` events come with the first row."""
        rows = 0
        for share in self._shares:
            share.first, rows = rows, rows + len(share.positions)
        positions = chain.from_iterable(share.positions for share in self._shares)
        job = Judging(self._like, self._batch, np.fromiter(positions, np.intp, rows), bands)
        self._judge_shares(job, _threads_for(rows, len(self._shares)))
        verdicts = job.verdicts()
        self._noticed.sort(key=itemgetter(0, 1))
        events = [
            *((0, event) for event in waiting),
            *((position, event) for position, _, event in self._noticed),
            *zip(verdicts.event_positions, verdicts.events, strict=True),
        ]
        events.sort(key=itemgetter(0))
        return replace(
            verdicts,
            events=tuple(event for _, event in events),
            event_positions=tuple(position for position, _ in events),
            details=verdicts.details | {at: {"reason": "retired"} for at in self._retired},
            refused=dict(sorted(verdicts.refused.items())),
        )

    def _judge_shares(self, job: Judging, threads: int) -> None:
        """The kernels release the GIL, and each share has its own monitor and its own rows."""
        if threads == 1:
            self._work(job, job.out)
            return
        writers = [copy.copy(job.out) for _ in range(threads - 1)]  # They share all but the key.
        with ThreadPoolExecutor(len(writers)) as pool:
            helpers = [pool.submit(self._work, job, out) for out in writers]
            self._work(job, job.out)
        for helper, out in zip(helpers, writers, strict=True):
            helper.result()
            job.out.warning = job.out.warning or out.warning

    def _work(self, job: Judging, out: VerdictWriter) -> None:
        while True:
            try:
                share = self._shares.popleft()  # So an evicted monitor goes when its rows are done.
            except IndexError:
                return
            out.key, start = share.key, share.first
            for position, number, notice in share.notices:
                stop = share.first + bisect_left(share.positions, position)
                _judge_rows(job, out, share.monitor, start, stop)
                self._noticed.extend([(position, number, event) for event in notice.deliver()])
                start = stop
            _judge_rows(job, out, share.monitor, start, share.first + len(share.positions))


def _judge_rows(job: Judging, out: VerdictWriter, monitor: Monitor, start: int, stop: int) -> None:
    if start < stop:
        clock = None if job.clock is None else job.clock[start:stop]
        offsets = None if job.utc_offsets is None else job.utc_offsets[start:stop]
        monitor.judge_into(job.names, job.values[start:stop], clock, offsets, out, start)


def _threads_for(rows: int, shares: int) -> int:
    if rows < max(MIN_ROWS_FOR_THREADS, MIN_ROWS_A_KEY_FOR_THREADS * shares):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, shares, MAX_THREADS)
