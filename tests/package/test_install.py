"""What `cmake --install` gives, as an outside project sees it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PRODUCT = "58 64 139 154\n"


def output_of(*command, **env):
    done = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", build, "--prefix", folder)
    return folder


def test_cmake_project_finds_the_package(prefix, tmp_path):
    output_of(
        "cmake", "-S", EXAMPLES, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    output_of("cmake", "--build", tmp_path)
    for example in ("host_c", "host_cpp", "own_queue"):
        assert output_of(tmp_path / example) == PRODUCT
    assert output_of(tmp_path / "search") == "radius 4, height 10, steel\n"


def test_cmake_project_in_c_alone_finds_the_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.22)
        project(c_only C)
        find_package(gemmsmith REQUIRED)
        add_executable(host "{EXAMPLES}/host.c")
        target_link_libraries(host gemmsmith::gemmsmith)
        """
    )
    output_of(
        "cmake", "-S", tmp_path, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "host") == PRODUCT


def test_c99_program_builds_with_pkg_config(prefix, tmp_path):
    (description,) = prefix.rglob("gemmsmith.pc")
    flags = output_of("pkg-config", "--cflags", "--libs", description).split()
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    output_of("cc", *strict, EXAMPLES / "host.c", "-o", tmp_path / "host", *flags)
    assert output_of(tmp_path / "host", LD_LIBRARY_PATH=str(description.parents[1])) == PRODUCT


def test_installed_command_multiplies(prefix):
    command = [prefix / "bin" / "gemmsmith", "multiply", EXAMPLES / "a.csv", EXAMPLES / "b.csv"]
    assert output_of(*command) == "58,64\n139,154\n"


def test_library_exports_the_c_interface_alone_and_needs_no_peer(prefix):
    (library,) = prefix.rglob("libgemmsmith.so")
    header = "".join(path.read_text() for path in (prefix / "include" / "gemmsmith").glob("*.h"))
    declared = set(re.findall(r"GEMMSMITH_API [^(;#]*\b(gemmsmith_\w+)\(", header))
    symbols = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert {symbol.split("@")[0] for symbol in symbols} - {"GEMMSMITH_0.1"} == declared
    assert "blas" not in output_of("ldd", library, prefix / "bin" / "gemmsmith")
