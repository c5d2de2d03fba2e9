"""Holds the rule of docs/architecture.md: a folder includes only from the layers above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    ["include/gemmsmith"],
    ["src/core"],
    ["src/search", "src/io"],
    ["src/runtime"],
    ["src/kernels/common"],
    ["src/kernels/*"],  # each family apart from the others
    ["src/kernels"],
    ["src/plan"],
    ["src/store"],
    ["src/execute"],
    ["src/tune", "src/inspect"],
    ["src/api"],
    ["bench", "train"],
    ["cli", "python", "adapters"],
]
RANKS = {folder: rank for rank, folders in enumerate(LAYERS) for folder in folders}

# Plans are made without a device, and the library reads no matrix files.
UNSEEN = {
    "src/runtime": {"src/io"},
    "src/kernels": {"src/io", "src/runtime"},
    "src/plan": {"src/io", "src/runtime"},
    "src/store": {"src/io"},
    "src/execute": {"src/io"},
    "src/api": {"src/io", "src/tune", "src/inspect"},
}
# These link the shared library, which exports nothing else.
OUTSIDERS = {"python", "adapters"}
# This one is a program, which links the static library as the command line does.
INSIDE_ACCESS = {"adapters/mpi": {"src/core", "src/io", "src/runtime"}}
# A file's layout, which `gemmsmith run` reads and the drop-in BLAS writes.
SHARED_HEADERS = {("cli", "adapters/blas/record.hpp")}
SEARCH_PATH = ["include", "src", "src/kernels", "."]
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def folder_of(path: Path) -> str:
    depth = 1 if path.parts[0] in RANKS else 3 if path.parts[1] == "kernels" else 2
    return "/".join(path.parent.parts[:depth])


def rank_of(folder: str) -> int:
    is_family = folder not in RANKS and folder.startswith("src/kernels/")
    return RANKS["src/kernels/*" if is_family else folder]


def may_include(source: str, target: str) -> bool:
    if source in OUTSIDERS:
        return target in (source, "include/gemmsmith")
    unseen = UNSEEN.get("/".join(source.split("/")[:2]), set())
    return source == target or (rank_of(target) < rank_of(source) and target not in unseen)


def may_reach(source: Path, target: Path) -> bool:
    if (folder_of(source), target.as_posix()) in SHARED_HEADERS:
        return True
    granted = INSIDE_ACCESS.get(source.parent.as_posix(), set())
    return folder_of(target) in granted or may_include(folder_of(source), folder_of(target))


def violations(root: Path) -> Iterator[str]:
    for top in ("include", "src", "bench", "train", "cli", *sorted(OUTSIDERS)):
        for file in sorted((root / top).rglob("*")):
            if file.suffix not in {".h", ".hpp", ".cpp", ".cl"}:
                continue
            source = file.relative_to(root)
            for name in INCLUDE.findall(file.read_text(encoding="utf-8")):
                if name.startswith("embedded/"):
                    continue
                found = [Path(base, name) for base in SEARCH_PATH if (root / base / name).exists()]
                if ".." in Path(name).parts or not found:
                    yield f"{source}: {name} must be named from the top of src, include or the tree"
                elif not may_reach(source, found[0]):
                    yield f"{source}: {folder_of(source)} may not include {name}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parent.parent)) or None)
