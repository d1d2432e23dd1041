"""A real Dask cluster, on the loopback interface."""

import os
import signal
import threading

from distributed import Client, LocalCluster
from markets import simulate
from polars.testing import assert_frame_equal

import prequential as preq


class KillsAWorker:
    """Kills a worker as soon as one task is done."""

    def __init__(self, executor, victim):
        self.executor, self.victim = executor, victim
        self.once = threading.Lock()
        self.futures, self.unfinished = [], None

    def submit(self, *arguments):
        self.futures.append(self.executor.submit(*arguments))
        self.futures[-1].add_done_callback(self.kill)
        return self.futures[-1]

    def kill(self, _):
        if self.once.acquire(blocking=False):
            os.kill(self.victim, signal.SIGTERM)
            self.unfinished = sum(not future.done() for future in self.futures)


def test_the_table_survives_a_killed_worker():
    prices = simulate(0, 800, 1500, link="linear").prices
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        executor = KillsAWorker(client.get_executor(), min(client.run(os.getpid).values()))
        found = preq.scan(prices, executor=executor).table
        assert executor.unfinished > 0
    assert_frame_equal(found, preq.scan(prices).table, check_exact=True)
