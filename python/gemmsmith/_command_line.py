"""Runs the command line that the package carries, and turns its failures into exceptions."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from ._errors import Error, class_of
from ._installation import FOLDER

__all__ = ["PROGRAM", "Outcome", "run"]

PROGRAM = FOLDER / "bin" / "gemmsmith"

_BAD_USAGE = 2
_SECONDS_TO_STOP = 10


@dataclass(frozen=True)
class Outcome:
    """What a command wrote, which after a failure may be part of its work or nothing."""

    output: bytes
    messages: tuple[str, ...]
    failure: Exception | None

    def data(self) -> Any:
        """The parsed output of a command that succeeded."""
        if self.failure is not None:
            raise self.failure
        return json.loads(self.output)


def run(command: str, arguments: Iterable[str], *, progress: bool = False) -> Outcome:
    """Waits for the command. Its log, and with `progress` all its text, goes to sys.stderr."""
    messages: list[dict[str, Any]] = []
    text: list[str] = []
    # With a file for the output there is only one pipe to drain.
    with tempfile.TemporaryFile() as output:
        with _started(["--json-messages", command, "--json", *arguments], output) as child:
            for line in child.stderr or ():
                if line.startswith('{"status":'):
                    messages.append(json.loads(line))
                    continue
                text.append(line)
                if progress or line.startswith("gemmsmith: "):
                    print(line, end="", file=sys.stderr, flush=True)
            status = child.wait()
        output.seek(0)
        return Outcome(
            output.read(),
            tuple(each["message"] for each in messages),
            _failure(command, status, messages, text) if status != 0 else None,
        )


@contextmanager
def _started(arguments: list[str], output: IO[bytes]) -> Iterator["subprocess.Popen[str]"]:
    """The child stays in this process group, so that Ctrl-Z and a hang-up reach it too."""
    try:
        child = subprocess.Popen(
            [PROGRAM, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise Error(f"cannot start {PROGRAM}: {error.strerror}") from error
    with child:
        try:
            yield child
        finally:
            _stop(child)


def _stop(child: "subprocess.Popen[str]") -> None:
    try:
        # A terminal's Ctrl-C has reached the child too, and after a second signal the tuner would
        # not wait for its workers to end.
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.5)
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_SECONDS_TO_STOP)
    finally:
        child.kill()
        child.wait()


def _failure(
    command: str, status: int, messages: list[dict[str, Any]], text: list[str]
) -> Exception:
    failures = [each for each in messages if each["status"] != 0]
    if failures and status > 0:
        return class_of(failures[0]["status"])("\n".join(each["message"] for each in failures))
    if status == _BAD_USAGE:
        return ValueError("".join(line for line in text if "with --help" not in line).strip())
    ending = f"by a signal ({signal.strsignal(-status)})" if status < 0 else f"with status {status}"
    return Error(f"gemmsmith {command} ended {ending}\n{''.join(text[-10:])}".strip())
