import os
from contextlib import closing

from perfmodel.search import backlog
from perfmodel.search.backlog import Backlog
from perfmodel.search.workers import Processes


def test_batches_shrink_towards_the_end():
    waiting, sizes = Backlog(abs, range(1000), range(1000)), []
    while waiting:
        numbers, batch = waiting.take(2)
        assert list(waiting.settle(numbers, batch())) == [(each, each) for each in numbers]
        sizes.append(len(numbers))
    assert sum(sizes) == 1000 and sizes == sorted(sizes, reverse=True) and (sizes[0], sizes[-1]) == (40, 1)


def test_a_slow_batch_gives_the_rest_back(monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_SECONDS", -1)
    waiting = Backlog(abs, range(-100, 0), range(100))
    numbers, batch = waiting.take(1)
    assert len(numbers) == 12 and list(waiting.settle(numbers, batch())) == [(0, 100)]
    assert waiting.take(1)[0][:2] == [1, 2]


def test_of_a_batch_only_the_job_that_kills_its_worker_is_lost():
    with closing(Processes(1, "died")) as pool:
        found = list(pool.map(lambda job: os._exit(9) if job == 3 else -job, range(64)))
    assert sorted(found) == [(job, "died" if job == 3 else -job) for job in range(64)]
