import json
import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def system_libraries():
    """Debian's folder, below which netlib's BLAS and LAPACK have one each."""
    return Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")


@pytest.fixture
def run(gemmsmith, tmp_path):
    """`gemmsmith run`, by default with every call for the device. Gives the summary and output."""

    def run(*command, min_flops="0", env=None, **options):
        env = {"GEMMSMITH_BLAS_MIN_FLOPS": min_flops} | (env or {})
        env = {name: str(value) for name, value in env.items()}
        done = gemmsmith("run", "--json", "-o", "summary.json", "--", *command, env=env, **options)
        summary = json.loads((tmp_path / "summary.json").read_text())
        return summary | {"stdout": done.stdout, "stderr": done.stderr}

    return run


@pytest.fixture
def compile_c(tmp_path):
    def compile_c(name, source, *flags):
        (tmp_path / f"{name}.c").write_text(source)
        shared = ["-shared", "-fPIC"] if name.endswith(".so") else []
        command = ["cc", f"{name}.c", "-o", name, *shared, *flags]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / name

    return compile_c
