"""Worker processes keep their order, use one thread and can be ended at any moment."""

import os
import time

import psutil
import pytest

from prebiopsy import InputError
from prebiopsy.processes import WorkerPool, mapping_in_processes

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


def test_results_keep_their_order_on_one_thread_and_a_dead_worker_is_explained(monkeypatch):
    def late_if_even(number):
        time.sleep(0.02 * (number % 2 == 0))
        return number

    limits = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
    for name in limits:
        monkeypatch.setenv(name, "8")
    with pytest.raises(InputError, match="jobs=1"), mapping_in_processes(2) as each:
        assert list(each(late_if_even, range(15))) == list(range(15))
        assert list(each(os.getenv, limits)) == ["1"] * 4
        list(each(os._exit, [1] * 15))


def test_an_interruption_does_not_wait_for_the_remaining_work():
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), mapping_in_processes(2) as each:
        for _ in each(time.sleep, [0] + [60] * 50):
            raise KeyboardInterrupt
    assert time.monotonic() - start < 60


def test_a_pool_can_be_killed_just_after_it_was_given_work():
    pool = WorkerPool(1)
    worker = pool.submit(lambda _: os.getpid(), None).result()
    for _ in range(2):
        pool.submit(time.sleep, 60)
    pool.kill()
    assert not psutil.pid_exists(worker)
