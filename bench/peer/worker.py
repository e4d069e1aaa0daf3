"""A library in a process of its own, with its own options, where a crash costs no other rows."""

import multiprocessing
import os
from multiprocessing.connection import Connection
from typing import Any

from peer.libraries import LIBRARIES
from peer.runner import runner_for

ANSWER_SECONDS = 45
EXIT_SECONDS = 5


class WorkerError(Exception):
    """The library is missing, raised, crashed or hung."""


def serve(name: str, quick: bool, parent: Connection) -> None:
    """Answers each request, a method of Runner and its arguments, with a result or an error."""
    make, environment = LIBRARIES[name]
    os.environ.update(environment)
    runner, problem = None, ""
    try:
        runner = runner_for(make(), quick)
    except Exception as error:  # noqa: BLE001 - each library has its own errors for a missing GPU
        problem = f"missing ({error!r:.80})"
    while request := parent.recv():
        try:
            answer = getattr(runner, request[0])(*request[1:]) if runner else WorkerError(problem)
        except Exception as error:  # noqa: BLE001 - the parent reports it in the row
            answer = WorkerError(f"{error!r:.160}")
        parent.send(answer)


class Worker:
    def __init__(self, name: str, quick: bool) -> None:
        """Returns while the library is still being imported."""
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(name, quick, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.hung = False

    def ask(self, method: str, *arguments: object) -> Any:
        try:
            self.connection.send((method, *arguments))
            if not self.connection.poll(ANSWER_SECONDS):
                self.hung = True
                self.process.kill()
                self.process.join()
                raise WorkerError(f"no answer in {ANSWER_SECONDS} s")
            answer = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            raise WorkerError(f"its process ended with {self.process.exitcode}") from None
        if isinstance(answer, WorkerError):
            raise answer
        return answer

    def stop(self) -> None:
        if self.process.is_alive():
            self.connection.send(None)
            self.process.join(EXIT_SECONDS)
        self.process.kill()
        self.process.join()
        self.connection.close()
