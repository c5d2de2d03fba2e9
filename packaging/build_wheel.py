"""Builds a wheel that carries the libraries it needs, and their licences. For Debian or Ubuntu.

It needs: pip install auditwheel build nanobind onnxruntime patchelf wheel
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# These are compiled in, so auditwheel cannot see them. Their packages supply their licences.
DEBIAN_HEADERS = (
    "libcli11-dev",
    "libeigen3-dev",
    "nlohmann-json3-dev",
    "opencl-c-headers",
    "opencl-clhpp-headers",
)
PYTHON_HEADERS = ("nanobind", "onnxruntime")


def run_module(*arguments: str | Path) -> None:
    # auditwheel looks for patchelf on PATH, and the environment need not be active.
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run([sys.executable, "-m", *arguments], env=os.environ | {"PATH": path})
    if done.returncode != 0:
        sys.exit(f"{arguments[0]} failed")


def only(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def bundled_packages(dist_info: Path) -> set[str]:
    """The Debian packages whose libraries auditwheel copied."""
    bill = json.loads((dist_info / "sboms" / "auditwheel.cdx.json").read_bytes())
    packages = [item["name"] for item in bill["components"] if item["purl"].startswith("pkg:deb/")]
    libraries = sorted(path.name for path in (dist_info.parent / "gemmsmith.libs").iterdir())
    if len(packages) != len(libraries):
        sys.exit(
            f"some of {', '.join(libraries)} came from no Debian package, so their licences are "
            f"unknown; the packages are {', '.join(packages)}"
        )
    return set(packages)


def debian_licences(package: str) -> dict[str, str]:
    """A package's copyright file, and the licences that it only points to."""
    notice = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
    common = map(Path, re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice))
    return {package: notice} | {
        f"common-licenses/{path.name}": path.read_text("utf-8") for path in common
    }


def python_licences() -> dict[str, str]:
    licences = {
        name: next(
            file for file in metadata.files(name) or [] if file.name == "LICENSE"
        ).read_text()
        for name in PYTHON_HEADERS
    }
    # nanobind includes this library, whose licence is the comment that opens its header.
    header = next(file for file in metadata.files("nanobind") or [] if file.name == "robin_map.h")
    return licences | {"robin-map": header.read_text().partition("#ifndef")[0]}


def add_licences(dist_info: Path) -> None:
    licences = python_licences()
    for package in bundled_packages(dist_info).union(DEBIAN_HEADERS):
        licences |= debian_licences(package)
    for name, text in licences.items():
        path = dist_info / "licenses" / "bundled" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def require_optional_parts(contents: Path) -> None:
    """A build from source may do without these, but the user of a wheel could not add them."""
    if not any(contents.glob("gemmsmith.libs/libxgboost*")):
        sys.exit("`gemmsmith train` was left out: sudo apt-get install libxgboost-dev")
    if not (contents / "gemmsmith" / "lib" / "libgemmsmith_onnxruntime.so").exists():
        sys.exit("the library for ONNX Runtime was left out: see docs/install.md for its headers")


def build_wheel(scratch: Path, output: Path) -> Path:
    run_module("build", "--wheel", "--outdir", scratch / "built", ROOT)
    run_module("auditwheel", "repair", "-w", scratch / "repaired", only(scratch, "built/*.whl"))
    run_module("wheel", "unpack", "--dest", scratch / "open", only(scratch, "repaired/*.whl"))
    contents = only(scratch, "open/*")
    require_optional_parts(contents)
    add_licences(only(contents, "*.dist-info"))
    run_module("wheel", "pack", "--dest-dir", scratch, contents)
    output.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(only(scratch, "*.whl"), output))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "output", nargs="?", type=Path, default=ROOT / "dist", help="a folder; dist by default"
    )
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory() as scratch:
        print(build_wheel(Path(scratch), output))


if __name__ == "__main__":
    main()
