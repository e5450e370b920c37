"""Keeps every core busy without giving up order, and stops cleanly on Ctrl-C."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Our own threads fill the cores, and those of BLAS and OpenCV would spin beside them."""
    usual = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(usual)


def ordered_map(
    work: Callable[[T], R],
    items: Iterable[T],
    cancel: Callable[[], None] = lambda: None,
    lane: Callable[[T], str] | None = None,
) -> Generator[tuple[T, R], None, None]:
    """Each item with its result, worked on a few items ahead. `cancel` makes `items` end if it is waiting.

    Items of one `lane` are worked on one after another. Decoding and inference release the interpreter's lock,
    so threads run them in parallel.
    """
    ahead: queue.Queue[tuple[T, Future[R]] | None] = queue.Queue(4 + 2 * core_count())
    closing, cores = threading.Event(), threading.Semaphore(core_count())

    def after(earlier: Future[R] | None, item: T) -> R:
        if earlier:
            earlier.result()
        with cores:
            return work(item)

    def feed() -> None:
        latest: dict[str, Future[R]] = {}
        try:
            for item in items:
                name = lane(item) if lane else ""
                latest[name] = workers.submit(after, latest.get(name) if lane else None, item)
                ahead.put((item, latest[name]))
                if closing.is_set():
                    return
        finally:
            ahead.put(None)

    with ThreadPoolExecutor(ahead.maxsize) as workers, ThreadPoolExecutor(1) as feeder:
        fed = feeder.submit(feed)
        try:
            while entry := ahead.get():
                yield entry[0], entry[1].result()
        finally:
            closing.set()
            cancel()
            while not fed.done():
                with suppress(queue.Empty):
                    ahead.get(timeout=0.002)
        fed.result()


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM sets `stop`. A second one has its usual effect."""
    main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request_stop(*_: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, request_stop)
    try:
        yield
    finally:
        restore()
