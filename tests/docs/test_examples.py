"""Runs the examples of the manual, by the conventions of docs/contributing.md."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from manual import PAGES, ROOT, blocks_of, commands_of, flags_in, help_of, prose_of, text_of

PROGRAMS = {"sh", "python", "c", "cpp"}
DATA = {"csv", "json", "text"}
COMPILERS = {"c": ["cc", "-std=c99"], "cpp": ["c++", "-std=c++20"]}
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wno-unused"]
END = "end-of-block"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def run(build, tmp_path):
    """Runs a command in an empty folder, as if the build were installed, and gives its output."""
    folder, description = tmp_path / "work", tmp_path / "gemmsmith.pc"
    folder.mkdir()
    description.write_text(
        "Name: gemmsmith\nDescription: the build\nVersion: 0\n"
        f"Cflags: -I{ROOT}/include\nLibs: -L{build}/lib -lgemmsmith -Wl,-rpath,{build}/lib\n"
    )
    environment = os.environ | {
        "PATH": f"{build / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(tmp_path),
        "PYTHONPATH": str(build / "python"),
    }

    def run(*command):
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run.folder = folder
    return run


def script_of(blocks, ending):
    """Keeps each line at its number in the page, which errors then give."""
    script = ""
    for block in blocks:
        script += "\n" * (block.line - 1 - script.count("\n")) + block.code + ending
    return script


def source_of(blocks):
    """Each block has a scope within that of the one before, so it may use its names again."""
    directive = re.compile(r"^#.*", re.MULTILINE)
    directives, body = [], []
    for block in blocks:
        directives += directive.findall(block.code)
        body += ["{", f'#line {block.line} "{block.page}"', directive.sub("", block.code), "end();"]
    main = ["static void end(void);", "int main(void) {", *body, "}" * len(blocks), "}"]
    # Last, so that an example which lacks this header fails.
    ending = ["#include <stdio.h>", f'static void end(void) {{ puts("{END}"); }}\n']
    return "\n".join(directives + main + ending)


def output_of(language, blocks, run):
    program = run.folder / f"example.{language}"
    if language == "sh":
        program.write_text(script_of(blocks, f"echo {END}\n"), encoding="utf-8")
        return run("bash", "-euxo", "pipefail", program)
    if language == "python":
        program.write_text(script_of(blocks, f"print({END!r})\n"), encoding="utf-8")
        return run(sys.executable, program)
    program.write_text(source_of(blocks), encoding="utf-8")
    flags = run("pkg-config", "--cflags", "--libs", "gemmsmith").split()
    run(*COMPILERS[language], *WARNINGS, program, "-o", "example", *flags, "-lOpenCL")
    return run("./example")


def run_examples(page, run):
    programs = {}
    for block in blocks_of(page):
        if block.mark == "file":
            (run.folder / block.argument).write_text(block.code, encoding="utf-8")
        elif block.language in PROGRAMS and block.mark not in ("not run", "from"):
            program = programs.setdefault(block.language, [])
            if block.mark == "after":
                others = blocks_of(page.parent / block.argument)
                program.append(next(b for b in others if b.language == block.language))
            program.append(block)

    for language, blocks in programs.items():
        outputs = output_of(language, blocks, run).split(END + "\n")[:-1]
        for block, output in zip(blocks, outputs, strict=True):
            remaining = iter(output.splitlines())
            for stated in re.findall(r"(?:#|//) prints: (.*)", block.code):
                assert stated in remaining, f"{block} states {stated!r}, but printed:\n{output}"


def commands_in(text):
    """The words after each `gemmsmith` that begins a command, up to that command's end."""
    pattern = r"(?:^|[;|&]) *(?:\w+=\S+ +)*(?:gemmsmith|scripts/run) +([^|;&>\n]+)"
    for command in re.findall(pattern, text.replace("\\\n", " "), re.MULTILINE):
        yield shlex.split(command.partition(" -- ")[0], comments=True)


def require_known_flags(build, words):
    command, known = [], flags_in(help_of(build))
    for word in words:
        if word in commands_of(build, *command):
            command.append(word)
            known |= flags_in(help_of(build, *command))
    assert command or words[0].startswith("-"), f"gemmsmith has no command {words[0]}"
    unknown = flags_in(" ".join(words)) - known
    assert not unknown, f"gemmsmith {' '.join(command)} has no {unknown}"


@each_page
def test_examples_run(page, run):
    run_examples(page, run)


@each_page
def test_every_block_is_of_a_known_kind(page):
    blocks = blocks_of(page)
    assert 2 * len(blocks) == len(re.findall(r"^\s*(?:```|~~~)", text_of(page), re.MULTILINE))
    for block in blocks:
        assert block.language in PROGRAMS | DATA, f"{block} must name its language"
        assert block.mark in ("", "not run", "file", "after", "from"), block
        assert bool(block.mark) == bool(block.argument), f"{block}'s comment lacks its second half"


@each_page
def test_excerpts_are_in_their_files(page):
    for block in blocks_of(page):
        if block.mark == "from":
            source = text_of(ROOT / block.argument)
            assert " ".join(block.code.split()) in " ".join(source.split()), block


@each_page
def test_commands_that_are_not_run_have_known_flags(page, build):
    prose = prose_of(page)
    unrun = [b.code for b in blocks_of(page) if b.language == "sh" and b.mark == "not run"]
    for words in commands_in("\n".join(unrun)):
        require_known_flags(build, words)
    # Outside fences, the word also begins output and the names of rows.
    quoted = re.findall(r"^ {4}(.*)", prose, re.MULTILINE) + re.findall(r"`([^`\n]+)`", prose)
    for words in commands_in("\n".join(quoted)):
        if words and words[0] in commands_of(build):
            require_known_flags(build, words)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "false\ntrue"),
        ("sh", "echo 12  # prints: 1"),
        ("python", "raise ValueError"),
        ("python", "print(2)  # prints: 1\nprint(1)  # prints: 2"),
        ("c", "return 1;"),
        ("cpp", "undeclared();"),
    ],
)
def test_a_wrong_example_fails_unless_it_is_marked(language, code, run, tmp_path):
    page, block = tmp_path / "page.md", f"```{language}\n{code}\n```\n"
    page.write_text(block)
    with pytest.raises(AssertionError):
        run_examples(page, run)
    page.write_text("<!-- not run: it is wrong -->\n" + block)
    run_examples(page, run)


@pytest.mark.parametrize(
    "line",
    ["gemmsmith bnech", "X=1 gemmsmith check --suite a", "true && scripts/run db export --time 1"],
)
def test_a_wrong_command_fails(line, build):
    (words,) = commands_in(line)
    with pytest.raises(AssertionError):
        require_known_flags(build, words)
