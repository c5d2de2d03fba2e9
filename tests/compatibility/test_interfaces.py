"""The C ABI, Python's signatures and the command line's flags."""

import dataclasses
import inspect
import re
import subprocess
from pathlib import Path

from pins import assert_pinned

import gemmsmith

INCLUDE = Path(__file__).parents[2] / "include"


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def c_text():
    text = "".join(path.read_text() for path in sorted(INCLUDE.glob("gemmsmith/*.h")))
    return " ".join(re.sub(r"/\*.*?\*/|^#[^\n]*", "", text, flags=re.M | re.S).split())


def unnamed(parameters):
    return re.sub(r"(?<=\S) \w+(?=,|$)", "", parameters.strip())


def fields_of(body):
    for declaration in body.split(";")[:-1]:
        kind, names = re.fullmatch(
            r" (.*?) (\*?\w+(?:\[\w+\])?(?:, \*?\w+)*)", declaration
        ).groups()
        for name in names.split(", "):
            yield re.search(r"\w+", name)[0], kind + "*" * name.startswith("*")


def c_facts(folder):
    """As a C compiler sees the headers."""
    text, lines = c_text(), []
    for name in re.findall(r"(GEMMSMITH_\w+) =", text):
        lines.append(f'printf("{name} = %d\\n", {name});')
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", text):
        lines.append("end = 0;")
        for name, kind in fields_of(body):
            place, size = f"offsetof({struct}, {name})", f"sizeof(({struct}*)0)->{name}"
            lines.append(f'printf("{struct}.{name}: {kind}, %zu at %zu\\n", {size}, {place});')
            # A later version could not tell padding from a field that it has put there.
            lines.append(f"assert({place} == end); end += {size};")
        lines.append(f"assert(sizeof({struct}) == end);")
    headers = ["assert.h", "stdio.h", "gemmsmith/search.h"]
    source = "".join(f"#include <{header}>\n" for header in headers)
    source += "int main(void) { size_t end;\n" + "\n".join(lines) + "}"
    output_of("cc", "-std=c99", "-I", INCLUDE, "-xc", "-", "-o", folder / "probe", input=source)
    yield from output_of(folder / "probe").splitlines()

    yield from re.findall(r"typedef \w+ gemmsmith_\w+", text)
    for declaration in (
        r"typedef (\w+ \(\*\w+\))",
        r"GEMMSMITH_API ([^(]+)",
        r"static (inline [^(]+)",
    ):
        for start, parameters in re.findall(declaration + r"\(([^)]*)\)", text):
            yield f"{start}({unnamed(parameters)})"


def exports_of(library):
    lines = output_of("nm", "--dynamic", "--defined-only", library).splitlines()
    return sorted(line.split()[-1] for line in lines if line.split()[1] != "A")


def test_c_interface(build, tmp_path):
    library = build / "lib" / "libgemmsmith.so"
    soname = re.search(r"SONAME +\S+", output_of("objdump", "-p", library))[0]
    assert_pinned("c", [*c_facts(tmp_path), " ".join(soname.split()), *exports_of(library)])


def test_header_and_library_have_one_version():
    header = (INCLUDE / "gemmsmith" / "gemmsmith.h").read_text()
    assert (
        ".".join(re.findall(r"define GEMMSMITH_VERSION_\w+ (\d+)", header)) == gemmsmith.__version__
    )


def parameters_of(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {place}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({parameter.name}{default}) {where}"


def python_facts(module):
    for name in module.__all__:
        value, name = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.isfunction(value):
            yield from parameters_of(name, value)
            continue
        yield name
        if not isinstance(value, type):
            continue
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
            continue
        for member, attribute in vars(value).items():
            if member.startswith("_") and member != "__init__":
                continue
            if inspect.isfunction(attribute):
                yield from parameters_of(f"{name}.{member}", attribute)
            else:
                yield f"{name}.{member}"


def test_python_interface():
    assert_pinned("python", [*python_facts(gemmsmith), *python_facts(gemmsmith.search)])


def flags_of(program, *command):
    text = output_of(program, *command, "--help")
    name = " ".join([program.name, *command])
    yield name
    for flags, rest in re.findall(r"^  (-[\w,-]+)(.*)", text, re.MULTILINE):
        yield from (f"{name} {flag}" for flag in flags.split(","))
        for choices in re.findall(r":\{(.*?)\}", rest):
            yield from (f"{name} {flags} {choice}" for choice in sorted(choices.split(",")))
    listing = text.lower().partition("subcommands:\n")[2]
    for inner in re.findall(r"^  ([a-z][\w-]*)", listing, re.MULTILINE):
        yield from flags_of(program, *command, inner)


def test_flags(build):
    assert_pinned("flags", flags_of(build / "bin" / "gemmsmith"))
