"""JAX and TensorFlow bring an LLVM each, and the drivers another. All must work in one process."""

import os
import subprocess
import sys

import pytest

DRIVERS = {
    "pocl": {"GEMMSMITH_DEVICE": "pocl"},
    "rusticl": {"GEMMSMITH_DEVICE": "rusticl", "RUSTICL_ENABLE": "llvmpipe"},
}

START = """
import numpy as np
a = np.arange(35, dtype="f4").reshape(5, 7)
expected = a @ a.T
"""
DRIVER = """
import gemmsmith
assert (gemmsmith.matmul(a.astype("f2"), a.T.astype("f2"), dtype="f4") == expected).all()
"""
# The framework compiles a program of its own, and then has the driver compile a kernel.
FRAMEWORKS = {
    "jax": (
        """
import jax
assert (jax.jit(lambda x: abs(x) @ x.T)(a) == expected).all()
""",
        """
import gemmsmith.jax
product = jax.jit(lambda x: gemmsmith.jax.matmul(abs(x), x.T))(a)
""",
    ),
    "tensorflow": (
        """
import tensorflow as tf
compiled = tf.function(lambda x: tf.abs(x) @ tf.transpose(x), jit_compile=True, autograph=False)
assert (compiled(a).numpy() == expected).all()
""",
        """
import gemmsmith.tensorflow
product = tf.function(gemmsmith.tensorflow.matmul)(a, a.T)
""",
    ),
    "torch": (
        """
import torch
assert (torch.mm(torch.tensor(a), torch.tensor(a.T)).numpy() == expected).all()
""",
        """
import gemmsmith
product = gemmsmith.matmul(torch.tensor(a), torch.tensor(a.T))
""",
    ),
}
END = """
assert (np.asarray(product) == expected).all()
print(gemmsmith.get_context().product_count)
"""


@pytest.fixture
def python(tmp_path):
    """Runs a program with empty caches, so that the driver's compiler has work to do."""

    def run(program, driver):
        caches = dict.fromkeys(("GEMMSMITH_CACHE_DIR", "POCL_CACHE_DIR"), str(tmp_path))
        done = subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | DRIVERS[driver] | caches | {"MESA_SHADER_CACHE_DISABLE": "true"},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("first", ["framework", "driver"])
@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_either_may_load_first_and_the_process_ends_cleanly(python, framework, driver, first):
    alone, together = FRAMEWORKS[framework]
    before = DRIVER if first == "driver" else ""
    products = python(START + before + alone + together + END, driver)
    assert int(products) == (2 if before else 1)
