import runpy
from pathlib import Path

import pytest

violations = runpy.run_path(Path(__file__).parents[2] / "scripts" / "check_layers.py")["violations"]


@pytest.mark.parametrize(
    ("source", "included", "allowed"),
    [
        ("src/plan/a.cpp", "core/b.hpp", True),
        ("src/kernels/cpu/a.cpp", "kernels/common/b.hpp", True),
        ("src/core/a.cpp", "plan/b.hpp", False),
        ("src/plan/a.cpp", "runtime/b.hpp", False),
        ("src/kernels/cpu/a.cpp", "kernels/tiled/b.hpp", False),
        ("src/kernels/common/a.cl", "kernels/cpu/b.cl", False),
        ("python/native/a.cpp", "core/b.hpp", False),
        ("adapters/mpi/a.cpp", "io/b.hpp", True),
        ("adapters/mpi/a.cpp", "plan/b.hpp", False),
        ("adapters/blas/a.cpp", "io/b.hpp", False),
        ("cli/a.cpp", "adapters/blas/record.hpp", True),
        ("cli/a.cpp", "adapters/blas/gemm.hpp", False),
        ("src/core/a.cpp", "core/../plan/b.hpp", False),
    ],
)
def test_only_includes_from_above_pass(tmp_path, source, included, allowed):
    base = tmp_path if included.startswith("adapters/") else tmp_path / "src"
    for path in (tmp_path / source, (base / included).resolve()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / source).write_text(f'#include "{included}"\n')
    assert len(list(violations(tmp_path))) == (0 if allowed else 1)
