"""Each way to install, tried as a user would: in a new environment, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
MEASUREMENTS = ROOT / "data" / "nvidia-hopper-90.measurements.json"
VERSION = re.search(r"^  VERSION (.+)$", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)[1]
CONDA_FORGE = ("--override-channels", "--channel", "conda-forge")

MULTIPLY = """
import sys
from importlib import metadata
import gemmsmith

assert gemmsmith.__file__.startswith(sys.prefix), gemmsmith.__file__
product = gemmsmith.matmul([[1.0, 2, 3], [4, 5, 6]], [[7.0, 8], [9, 10], [11, 12]])
print(product.tolist(), gemmsmith.get_context().product_count)
print(gemmsmith.__version__, metadata.version("gemmsmith"))
"""

MULTIPLY_IN_ONNX_RUNTIME = """
import gemmsmith.onnx, numpy, onnx.parser

model = onnx.parser.parse_model('''
    <ir_version: 8, opset_import: ["": 17]>
    square (float[2, 2] a) => (float[2, 2] c) { c = MatMul(a, a) }''')
session = gemmsmith.onnx.session(model, min_flops=0, min_intensity=0)
(product,) = session.run(None, {"a": numpy.float32([[1, 2], [3, 4]])})
print(product.tolist(), gemmsmith.onnx.counts().products)
"""

MULTIPLY_PYOPENCL_ARRAYS = """
import gemmsmith, numpy, pyopencl.array

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
a = pyopencl.array.to_device(queue, numpy.float32([[1, 2], [3, 4]]))
product = pyopencl.array.zeros_like(a)
gemmsmith.matmul(a, a, out=product)
print(product.get().tolist())
"""

MULTIPLY_WITHOUT_A_DRIVER = """
import gemmsmith

try:
    gemmsmith.matmul([[1.0]], [[1.0]])
except gemmsmith.NoDeviceError as error:
    print(error)
"""


@pytest.fixture(scope="module", autouse=True)
def _surroundings(build, tmp_path_factory):
    """Hides the build under test, and lets the builds from source share their objects."""
    ccache = shutil.which("ccache")
    assert ccache, "these tests need ccache"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        # Every copy of the source is under the base folder and is built in the same subfolder, so
        # the relative paths that ccache sees are the same.
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
        patch.setenv("SKBUILD_BUILD_DIR", "build/package")
        patch.setenv("CCACHE_BASEDIR", str(tmp_path_factory.getbasetemp()))
        patch.setenv("CCACHE_DIR", os.environ.get("CCACHE_DIR", str(build / "ccache")))
        patch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", ccache)
        yield


def run(*command, **env):
    return subprocess.run(
        command,
        env=os.environ | {name: str(value) for name, value in env.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def output_of(*command, **env):
    done = run(*command, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def only(paths):
    (path,) = paths
    return path


def copy_of_checkout(folder):
    """The working tree, with what is not committed yet, and without what is ignored."""
    listed = output_of("git", "-C", ROOT, "ls-files", "-z", "-co", "--exclude-standard")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def pip_install(environment, requirement):
    output_of(sys.executable, "-m", "venv", environment)
    return run(environment / "bin" / "pip", "install", "--no-compile", requirement)


def package_in(environment):
    return only({path.resolve() for path in environment.glob("lib/*/site-packages/gemmsmith")})


def assert_command_works(prefix):
    command = prefix / "bin" / "gemmsmith"
    assert VERSION in output_of(command, "--version").split()
    product = output_of(command, "multiply", EXAMPLES / "a.csv", EXAMPLES / "b.csv")
    assert product == "58,64\n139,154\n"

    program = (
        sys.executable,
        "-c",
        "import numpy; assert (numpy.eye(3) @ numpy.ones((3, 2))).all()",
    )
    summary = output_of(command, "run", "--json", "--", *program, GEMMSMITH_BLAS_MIN_FLOPS=0)
    assert json.loads(summary)["device_calls"] == 1


def assert_package_works(environment):
    printed = output_of(environment / "bin" / "python", "-c", MULTIPLY)
    assert printed == f"[[58.0, 64.0], [139.0, 154.0]] 1\n{VERSION} {VERSION}\n"
    assert_command_works(environment)
    for name in ("py.typed", "_native.pyi", "lib/libgemmsmith_onnxruntime.so"):
        assert (package_in(environment) / name).exists()


def assert_command_trains(prefix, model):
    output_of(prefix / "bin" / "gemmsmith", "train", "--from", MEASUREMENTS, "-o", model)
    assert model.stat().st_size > 10_000


def assert_installs_from_source(requirement, source, environment):
    done = pip_install(environment, requirement)
    assert done.returncode == 0, done.stdout + done.stderr
    shutil.rmtree(source)  # and the build folder with it, which nothing may still need
    assert_package_works(environment)


@pytest.fixture
def source(tmp_path):
    return copy_of_checkout(tmp_path / "source")


def test_pip_installs_a_checkout(source, tmp_path):
    assert_installs_from_source(source, source, tmp_path / "environment")


def test_pip_installs_from_git(source, tmp_path):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    output_of(*git, "init")
    output_of(*git, "add", ".")
    output_of(*git, "commit", "--no-gpg-sign", "--message", "Test")
    assert_installs_from_source(f"git+{source.as_uri()}", source, tmp_path / "environment")


def test_pip_installs_the_sdist(source, tmp_path):
    output_of(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, source)
    sdist = tmp_path / f"gemmsmith-{VERSION}.tar.gz"
    assert_installs_from_source(sdist, source, tmp_path / "environment")


def test_pip_names_every_missing_dependency_in_one_command(source, tmp_path, monkeypatch):
    hidden = ("OpenCL", "CLI11", "Python")
    monkeypatch.setenv(
        "CMAKE_ARGS", " ".join(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in hidden)
    )
    done = pip_install(tmp_path / "environment", source)
    assert done.returncode != 0
    assert "sudo apt-get install ocl-icd-opencl-dev libcli11-dev python3-dev\n" in done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = copy_of_checkout(tmp_path_factory.mktemp("source"))
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, source / "packaging" / "build_wheel.py", folder)
    shutil.rmtree(source)
    return only(folder.iterdir())


@pytest.fixture(scope="module")
def with_wheel(wheel, tmp_path_factory):
    environment = tmp_path_factory.mktemp("environment")
    done = pip_install(environment, wheel)
    assert done.returncode == 0, done.stdout + done.stderr
    return environment


def test_wheel_works_with_the_drivers_of_the_system(with_wheel):
    assert_package_works(with_wheel)


def test_wheel_brings_no_framework(with_wheel):
    frozen = output_of(with_wheel / "bin" / "pip", "freeze")
    assert set(re.findall(r"^\w+", frozen, re.MULTILINE)) == {"gemmsmith", "ml_dtypes", "numpy"}


def test_wheel_trains(with_wheel, tmp_path):
    assert_command_trains(with_wheel, tmp_path / "model.json")


def test_wheel_takes_only_the_c_and_cpp_runtimes_from_the_system(with_wheel):
    package = package_in(with_wheel)
    binaries = [*package.glob("*.so"), *package.glob("lib/*"), *package.glob("bin/*")]
    found = dict(re.findall(r"(lib[^-.\s]+)\S* => (.+)", output_of("ldd", *binaries)))
    foreign = {name for name, place in found.items() if not place.startswith(str(package.parent))}
    assert "libOpenCL" in found
    assert foreign <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libstdc++", "libz"}


def test_wheel_without_a_driver_imports_and_says_what_to_install(with_wheel, tmp_path):
    python = with_wheel / "bin" / "python"
    printed = output_of(python, "-c", MULTIPLY_WITHOUT_A_DRIVER, OCL_ICD_VENDORS=tmp_path)
    assert "pocl-opencl-icd" in printed
    done = run(with_wheel / "bin" / "gemmsmith", "check", OCL_ICD_VENDORS=tmp_path)
    assert done.returncode != 0
    assert "pocl-opencl-icd" in done.stderr


def test_wheel_works_beside_the_libraries_of_its_extras(wheel, tmp_path):
    done = pip_install(tmp_path, f"{wheel}[onnx,opencl]")
    assert done.returncode == 0, done.stdout + done.stderr
    python, square = tmp_path / "bin" / "python", "[[7.0, 10.0], [15.0, 22.0]]"
    assert output_of(python, "-c", MULTIPLY_IN_ONNX_RUNTIME) == f"{square} 1\n"
    # PyOpenCL brings a loader of its own.
    assert output_of(python, "-c", MULTIPLY_PYOPENCL_ARRAYS) == f"{square}\n"


def test_wheel_carries_the_licences_of_what_it_bundles(wheel):
    licences = zipfile.Path(wheel, f"gemmsmith-{VERSION}.dist-info/licenses/")
    assert (licences / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    names = " ".join(path.name for path in (licences / "bundled").iterdir())
    for part in ("ocl-icd", "ssl", "sqlite", "fmt", "xgboost", "gomp", "eigen", "nanobind"):
        assert part in names
    assert (licences / "bundled/common-licenses/Apache-2.0").exists()


def test_wheel_is_portable_and_small(wheel):
    assert "manylinux" in wheel.name
    stable = sys.version_info >= (3, 12)
    assert ("-cp312-abi3-" in wheel.name) == stable
    assert zipfile.Path(wheel, "gemmsmith/_native.abi3.so").exists() == stable
    assert wheel.stat().st_size < 12e6


def test_debian_package_installs_and_declares_what_it_links(build, tmp_path):
    output_of("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    package = only(tmp_path.glob(f"gemmsmith_{VERSION}_*.deb"))

    # dpkg checks the dependencies against a copy of this machine's list of packages, and installs
    # under another root. The package's script calls ldconfig, which would write to the real one.
    root = tmp_path / "root"
    database = root / "var" / "lib" / "dpkg"
    for folder in ("info", "updates"):
        (database / folder).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", database)
    shutil.copy("/var/lib/dpkg/info/format", database / "info")
    (tmp_path / "ldconfig").symlink_to(shutil.which("true"))
    dpkg = ("dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root,script-chrootless")
    output_of(*dpkg, "--install", package, PATH=f"{tmp_path}:/usr/sbin:/usr/bin:/sbin:/bin")

    prefix = root / "usr"
    assert_command_works(prefix)
    library = only(prefix.rglob("libgemmsmith.so"))
    output_of("cc", EXAMPLES / "host.c", "-I", prefix / "include", library, "-o", tmp_path / "host")
    assert output_of(tmp_path / "host", LD_LIBRARY_PATH=library.parent) == "58 64 139 154\n"

    declared = re.findall(r"[\w.+-]+", output_of("dpkg-deb", "--field", package, "Depends"))
    headers = output_of("objdump", "--private-headers", library, prefix / "bin" / "gemmsmith")
    linked = set(re.findall(r"NEEDED +(\S+)", headers))
    assert "libOpenCL.so.1" in linked
    for name in linked:
        owners = re.findall(r"^[^:]+", output_of("dpkg", "--search", f"*/{name}"), re.MULTILINE)
        assert set(owners) & set(declared), name
    assert not [name for name in declared if "mpi" in name]
    assert only(prefix.rglob("libgemmsmith_clblast.so")).parent == library.parent
    assert "opencl-icd" in output_of("dpkg-deb", "--field", package, "Recommends")


def test_conda_package_builds_and_installs(source, tmp_path, tmp_path_factory):
    def create(environment, *arguments):
        output_of("micromamba", "create", "--yes", "--prefix", environment, *arguments)

    tools, environment = tmp_path / "tools", tmp_path / "environment"
    channel = tmp_path_factory.mktemp("conda")
    create(tools, *CONDA_FORGE, "rattler-build")
    output_of(
        *(tools / "bin" / "rattler-build", "build", "--recipe", source / "packaging" / "conda"),
        *("--channel", "conda-forge", "--output-dir", channel),
        *("--no-build-id", "--env-isolation", "none"),  # for ccache
        CCACHE_COMPILERCHECK="content",  # since the compiler is installed anew
    )
    shutil.rmtree(source)
    create(environment, "--channel", channel, *CONDA_FORGE, f"gemmsmith={VERSION}")
    assert_package_works(environment)
    assert_command_trains(environment, tmp_path / "model.json")
