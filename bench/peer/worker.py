"""A library in a process of its own, with its own options, where a crash costs no other rows."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

ANSWER_SECONDS = 45
EXIT_SECONDS = 5


class WorkerError(Exception):
    """The library is missing, raised, crashed or hung."""


def serve(make: Callable[[], object], parent: Connection) -> None:
    """Answers each request, a method of the runner and its arguments, with a result or an error."""
    runner, problem = None, ""
    try:
        runner = make()
    except Exception as error:  # noqa: BLE001 - each library has its own errors for a missing GPU
        problem = f"missing ({error!r:.80})"
    while request := parent.recv():
        try:
            answer = getattr(runner, request[0])(*request[1:]) if runner else WorkerError(problem)
        except Exception as error:  # noqa: BLE001 - the parent reports it in the row
            answer = WorkerError(f"{error!r:.160}")
        parent.send(answer)


class Worker:
    def __init__(self, make: Callable[[], object]) -> None:
        """Returns while the library is still being imported."""
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(make, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.hung = False

    def ask(self, method: str, *arguments: object, seconds: int = ANSWER_SECONDS) -> Any:
        try:
            self.connection.send((method, *arguments))
            if not self.connection.poll(seconds):
                self.hung = True
                self.process.kill()
                self.process.join()
                raise WorkerError(f"no answer in {seconds} s")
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
