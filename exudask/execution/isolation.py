"""Surviving a photograph that hangs, runs out of memory, or kills its process.

A batch normally runs in a thread, under a watchdog. One that was stopped, or was running when
its process died, runs in a child process instead. The child reports each stage as it starts, so
each stop points at one photograph. After two, the batch is run without it.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, Protocol

from exudask.errors import ExudaskError
from exudask.execution.memory import watch_memory
from exudask.execution.stages import Cancelled, Position, StageTracker
from exudask.execution.tasks import current_task
from exudask.execution.thread_limits import limit_this_thread, limit_threads

type Message = tuple[str, Any]

_STOPS_UNTIL_FATAL = 2
# Loading, compiling and storage get longer than one photograph does.
_LEAST_TIMEOUT = 600.0
_OUT_OF_MEMORY = "ran out of memory"


class Work[Result](Protocol):
    def __call__(self, tracker: StageTracker) -> Result: ...

    def self_test(self) -> None:
        """Do the work on something harmless. If that fails, no photograph is at fault."""


@dataclass
class _Stopped(Exception):
    position: Position
    how: str


@dataclass(frozen=True)
class Supervised[Result]:
    """A task that does `work`, allowing `timeout` seconds for each stage of each photograph."""

    work: Work[Result]
    timeout: float
    isolated: bool = False

    def __call__(self) -> Result:
        stops: Counter[Position] = Counter()
        fatal: dict[Position, str] = {}
        while True:
            try:
                return self._in_child(fatal) if self.isolated or stops else self._in_thread()
            except _Stopped as stop:
                stops[stop.position] += 1
                stage, photograph = stop.position
                if stops[stop.position] >= _STOPS_UNTIL_FATAL:
                    if photograph is None:
                        raise ExudaskError(f"A worker {stop.how} at the stage {stage}.") from None
                    fatal[stop.position] = f"the program {stop.how} on it, at the stage {stage}"

    def _in_thread(self) -> Result:
        messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        abandoned = threading.Event()
        thread = _start(self.work, messages.put, {}, abandoned)
        try:
            return self._follow(messages)
        except Cancelled:
            # Native code that is still running when Python exits can abort the process.
            abandoned.set()
            thread.join(self.timeout)
            raise
        finally:
            abandoned.set()

    def _in_child(self, fatal: dict[Position, str]) -> Result:
        messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdin and child.stdout
            relay = threading.Thread(target=_relay, args=(child.stdout, messages), daemon=True)
            relay.start()
            exceeded = threading.Event()
            threading.Thread(target=watch_memory, args=(child, exceeded), daemon=True).start()
            try:
                pickle.dump((self.work, fatal), child.stdin)
                child.stdin.flush()
                return self._follow(messages)
            except _Stopped as stop:
                raise _Stopped(
                    stop.position, _OUT_OF_MEMORY if exceeded.is_set() else stop.how
                ) from None
            finally:
                child.kill()
                relay.join()

    def _follow(self, messages: queue.SimpleQueue[Message]) -> Result:
        task = current_task.get()
        position: Position = ("start", None)
        while not task.cancelled.is_set():
            seconds = self.timeout if position[1] else max(self.timeout, _LEAST_TIMEOUT)
            try:
                kind, value = messages.get(timeout=seconds)
            except queue.Empty:
                raise _Stopped(position, f"hung for {seconds:g} s") from None
            if kind == "at":
                position = value
            elif kind == "died":
                raise _Stopped(position, "crashed")
            elif isinstance(value, MemoryError):
                value.__traceback__ = None  # Its frames hold the arrays.
                raise _Stopped(position, _OUT_OF_MEMORY)
            elif kind == "error":
                raise value
            else:
                result: Result
                result, task.tally = value
                return result
        raise Cancelled


def _start(
    work: Work[Any],
    send: Callable[[Message], None],
    fatal: dict[Position, str],
    cancelled: threading.Event,
) -> threading.Thread:
    tracker = StageTracker(lambda position: send(("at", position)), fatal, cancelled)

    def perform() -> None:
        try:
            with limit_this_thread():
                if fatal:
                    with tracker.stage("self-test"):
                        work.self_test()
                result = work(tracker)
            send(("done", (result, tracker.tally)))
        except BaseException as error:
            send(("error", error))

    # A daemon, so that one that hangs cannot keep the process from ending.
    thread = threading.Thread(target=perform, daemon=True, name="exudask-batch")
    thread.start()
    return thread


def _relay(pipe: IO[bytes], messages: queue.SimpleQueue[Message]) -> None:
    try:
        while True:
            messages.put(pickle.load(pipe))
    except Exception:
        messages.put(("died", None))


def serve() -> None:
    """The child's side: work arrives on standard input, and messages leave on standard output."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not garble the messages.
    work, fatal = pickle.load(sys.stdin.buffer)

    def send(message: Message) -> None:
        pipe.write(pickle.dumps(message))
        pipe.flush()

    with limit_threads():
        _start(work, send, fatal, threading.Event())
        sys.stdin.buffer.read()  # Ends when the parent dies, so that no hung child outlives it.
        os._exit(0)
