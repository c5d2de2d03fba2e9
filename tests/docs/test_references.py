"""The references name all that is public, and every link of the manual leads somewhere."""

import dataclasses
import re

import pytest
from manual import DOCS, PAGES, ROOT, commands_of, flags_in, help_of, links_of, prose_of, text_of

import gemmsmith


def words_in_code(*pages):
    prose = "".join(prose_of(DOCS / page) for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose))))


def headers(pattern):
    """Their public text, without comments."""
    text = "".join(map(text_of, sorted((ROOT / "include" / "gemmsmith").glob(pattern))))
    hidden = r"^namespace detail \{.*?// namespace detail|^ private:.*?(?=^\};)"
    return re.sub(hidden + r"|/\*.*?\*/| *//[^\n]*", "", text, flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_c_reference_names_every_function_type_constant_and_field():
    text = re.sub(r"^#.*|GEMMSMITH_API", "", headers("*.h"), flags=re.MULTILINE)
    names = set(re.findall(r"\bgemmsmith_\w+", text, re.IGNORECASE))
    for body in re.findall(r"typedef struct \w+ \{(.*?)\}", text, re.DOTALL):
        names |= set(re.findall(r"(\w+)(?:\[\w+\])?[,;]", body))
    assert {"gemmsmith_gemm", "GEMMSMITH_OK", "batch_sizes"} <= names
    assert names - words_in_code("c.md") == set()


def test_cpp_reference_names_every_type_function_method_and_field():
    text = headers("*.hpp")
    names = set(re.findall(r"^(?:enum class|class|struct|concept|using) (\w+)", text, re.M))
    names |= set(re.findall(r"^(?:  )?(?!return)[\w\[][^(=\n]* (\w+)\(.*[{},]$", text, re.M))
    for body in re.findall(r"^(?:struct|enum class) [^{]*\{(.*?)^\};", text, re.M | re.S):
        names |= set(re.findall(r" (\w+)(?:\{\}| = [^,;]+)?[,;]", body))
    assert {"Context", "row_major", "share", "max_rank", "gelu_tanh"} <= names
    assert names - words_in_code("cpp.md") == set()


@pytest.mark.parametrize("module", [gemmsmith, gemmsmith.search], ids=lambda m: m.__name__)
def test_python_reference_names_every_export_and_its_members(module):
    names = set(module.__all__)
    for value in (getattr(module, name) for name in module.__all__):
        if dataclasses.is_dataclass(value):
            names |= {field.name for field in dataclasses.fields(value)}
        elif isinstance(value, type) and value.__module__ == module.__name__:
            names |= {name for name in vars(value) if not name.startswith("_")}
    assert names - words_in_code("python.md", "python-tools.md") == set()


def test_command_line_reference_names_every_command_and_flag(build):
    page = DOCS / "command-line.md"
    commands = [(command,) for command in commands_of(build)]
    assert ("multiply",) in commands
    commands += [(*outer, inner) for outer in commands for inner in commands_of(build, *outer)]
    assert {command[-1] for command in commands} - words_in_code(page) == set()

    linked = {path for path, _ in links_of(page) if path in PAGES}
    named = flags_in("".join(map(text_of, {page} | linked)))
    for command in [(), *commands]:
        assert flags_in(help_of(build, *command)) - named <= {"-h"}, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {path for path, _ in links_of(readme)} == set()
