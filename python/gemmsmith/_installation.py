"""Where the package keeps the command line, in bin/, and the shared libraries, in lib/."""

from pathlib import Path

from . import _native

# An editable install leaves the Python files elsewhere.
FOLDER = Path(_native.__file__).parent
