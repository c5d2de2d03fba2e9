"""The `gemmsmith` command, and `python -m gemmsmith`."""

import os
import signal
import sys
from typing import NoReturn

from ._command_line import PROGRAM

__all__ = ["main"]


def main() -> NoReturn:
    """Replaces this process with the command line that the package carries."""
    # Python ignores these, and an ignored signal would stay so in the new program.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"gemmsmith: cannot start {PROGRAM}: {error.strerror}")


if __name__ == "__main__":
    main()
