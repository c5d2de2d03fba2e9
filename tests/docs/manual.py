"""Reads the manual. docs/contributing.md states the conventions of its examples."""

import functools
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]

FENCE = re.compile(
    r"^(?: *<!-- (?P<note>[^\n]*?) -->\n+)? *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # of its first line of code
    language: str
    code: str
    mark: str  # from the comment above it, as in "not run"
    argument: str  # the rest of that comment

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def text_of(path):
    return path.read_text(encoding="utf-8")


def blocks_of(page):
    text = text_of(page)
    blocks = []
    for found in FENCE.finditer(text):
        mark, _, argument = (found["note"] or "").partition(":")
        line = text.count("\n", 0, found.start("code")) + 1
        code = textwrap.dedent(found["code"])
        blocks.append(Block(page, line, found["language"], code, mark, argument.strip()))
    return blocks


def prose_of(page):
    return FENCE.sub("", text_of(page))


def links_of(page):
    """Each relative link, as its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@functools.cache
def help_of(build, *command):
    words = [build / "bin" / "gemmsmith", *command, "--help"]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def commands_of(build, *command):
    listing = help_of(build, *command).lower().partition("subcommands:\n")[2]
    return re.findall(r"^  ([a-z][\w-]*)", listing, re.MULTILINE)


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][\w-]*|-[a-z]\b)", text))
