"""Device arrays, prepared operands and contexts."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose

import gemmsmith as gs
from arrays import assert_same, numbers


@pytest.mark.parametrize("dtype", ["f2", ml_dtypes.bfloat16, "f4", "f8", "c8", "c16"])
def test_copies_keep_special_values(dtype):
    host = numbers((4, 6), dtype)
    host[0, :4] = [-0.0, np.inf, -np.inf, np.nan]
    array = gs.to_device(host)
    assert (array.shape, array.dtype, array.nbytes) == (host.shape, host.dtype, host.nbytes)
    assert array.numpy().tobytes() == host.tobytes()
    for copied in (array[:, :5].numpy(), array[:, :5].copy().numpy()):
        assert repr(copied.tolist()) == repr(host[:, :5].tolist())


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x.mT if hasattr(x, "mT") else x.swapaxes(-1, -2),
        lambda x: x.transpose(1, -1, 0),
        lambda x: x.transpose((2, 0, 1))[::-1],
        lambda x: x[-1],
        lambda x: x[1, 2, 3, ...],
        lambda x: x[..., 4:1:-2],
        lambda x: x[None, :, None, np.int64(1)],
        lambda x: x[7:],
        lambda x: x[:, -9::-1],
        lambda x: x.reshape(-1, 5),
        lambda x: x.T.reshape((6, 10)),
        lambda x: x[1:].reshape(40)[3::7],
        lambda x: x.astype("f8"),
        lambda x: x.astype("c8"),
    ],
)
def test_views_are_numpys(view):
    host = np.arange(60, dtype="f4").reshape(3, 4, 5)
    assert_same(np.asarray(view(gs.to_device(host))), view(host))


def test_any_host_array_can_be_sent_and_filled():
    host = numbers((6, 8))
    for part in (host.T, host[::-2, 1:], host.astype(">f4"), host[0, 0]):
        assert_same(gs.to_device(part).numpy(), np.asarray(part, "f4"))
    assert_same(gs.to_device([1, 2], dtype="f4").numpy(), np.array([1, 2], "f4"))
    for out in (np.empty((8, 6), "f4").T, np.empty((6, 8), "c16")):
        assert gs.to_device(host).numpy(out) is out
        assert (out == host).all()


def test_a_chain_stays_on_the_device():
    a, b = numbers((6, 6)), numbers((6, 4))
    x = gs.to_device(a)
    chain = a @ (x @ x.T) @ gs.pack(b)
    assert isinstance(chain, gs.DeviceArray)
    assert_same(chain.wait().numpy(), a @ (a @ a.T) @ b)
    assert float(x[0] @ x[1]) == a[0] @ a[1]
    row = x[0]
    x @= x
    assert_same(row.numpy(), (a @ a)[0])


def test_device_arrays_promote_too():
    a, b = numbers((5, 3)), numbers((3, 4), "f8")
    assert_same((gs.to_device(a) @ b).numpy(), a @ b)
    for dtype in ("f8", "c8"):
        out = gs.to_device(np.zeros((5, 4), dtype))
        gs.matmul(a, b.astype("f4"), out)
        assert_same(out.numpy(), (a @ b).astype(dtype))
        gs.matmul(a.astype("i4"), -b.astype("i4"), out)
        assert_same(out.numpy(), (a @ -b).astype(dtype))


def test_the_memory_of_a_dropped_array_serves_the_next_while_work_is_queued():
    swap = gs.to_device(np.eye(6, dtype="f4")[::-1])
    host = numbers((6, 6))
    x, buffers = gs.to_device(host), set()
    for _ in range(101):
        x = x @ swap
        buffers.add(x._view.handle)
    assert_same(x.numpy(), host[:, ::-1])
    assert len(buffers) == 2


def test_arrays_outlive_the_name_of_their_context():
    a = numbers((6, 6))
    context = gs.Context(memory_limit=64 << 20, reproducible=True)
    x, packed = gs.to_device(a, context)[1:], gs.pack(a, device=context).T
    context.trim()
    assert context.memory_use().bytes == 0
    del context
    gc.collect()
    assert_same((x @ packed).numpy(), a[1:] @ a.T)
    with pytest.raises(ValueError, match="runs in another"):
        x @ gs.to_device(a)
    assert_same((gs.to_device(x, gs.get_context()) @ a).numpy(), a[1:] @ a)


def test_the_names_of_one_device_share_a_context():
    context = gs.get_context()
    assert gs.get_context(context.device_names[0]) is context
    assert gs.get_context(context) is context


def test_a_packed_matrix_serves_batches_vectors_and_both_sides():
    matrix, batch = numbers((3, 4)), numbers((2, 5, 3))
    original = matrix.copy()
    packed = gs.pack(matrix)
    matrix[...] = 0
    assert (packed.shape, packed.dtype, packed.error) == ((3, 4), np.float32, 0)
    assert_same(batch @ packed, batch @ original)
    assert_same(batch[0, 0] @ packed, batch[0, 0] @ original)
    assert_same(packed.T @ batch[0].T, original.T @ batch[0].T)
    assert_same(gs.matmul(batch.astype("f8"), packed, dtype="f4"), batch @ original)
    assert_same(gs.pack(gs.to_device(batch)[1], "left") @ original, batch[1] @ original)


@pytest.mark.parametrize(("bits", "error"), [(8, 0.005), (4, 0.08)])
def test_a_compressed_matrix_is_small_and_as_close_as_it_says(bits, error):
    matrix = np.random.default_rng(0).standard_normal((128, 64), "f4")
    compressed = gs.compress(matrix, bits=bits)
    assert compressed.nbytes < matrix.nbytes * (bits + 1) / 32
    assert_allclose(compressed.error, error, rtol=0.2)
    distance = np.linalg.norm(np.eye(128, dtype="f4") @ compressed - matrix)
    assert_allclose(distance / np.linalg.norm(matrix), compressed.error, rtol=1e-3)


def test_threads_share_a_context():
    def work(scale):
        a = scale * numbers((6, 6))
        for _ in range(30):
            x = gs.to_device(a)
            assert_same(gs.matmul(x @ x, a, np.empty_like(a)), a @ a @ a)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(8)))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gs.to_device([1, 2]), TypeError, "the array is int64"),
        (lambda x: gs.to_device([1j], dtype="f4"), TypeError, "cannot hold"),
        (lambda x: gs.to_device(np.broadcast_to(1.0, 2**45)), MemoryError, "larger than"),
        (lambda x: x[5], IndexError, "outside an axis of length 5"),
        (lambda x: x[0, 0, 0], IndexError, "2 axes"),
        (lambda x: x[[0, 1]], TypeError, "not list"),
        (lambda x: x[True], TypeError, "not bool"),
        (lambda x: x.reshape(4, -1), ValueError, "cannot take the shape"),
        (lambda x: x.reshape(-3, -5), ValueError, "cannot take the shape"),
        (lambda x: x.transpose(0, 0), ValueError, "each of 2 once"),
        (lambda x: x.numpy(np.empty(15, "f4")), ValueError, "have the shape"),
        (lambda x: np.ones((5, 3)) * x, TypeError, "DeviceArray"),
        (pickle.dumps, TypeError, "cannot be pickled"),
        (lambda x: gs.pack(x[0]), ValueError, "two axes"),
        (lambda x: gs.pack(x, "up"), ValueError, "side is 'up'"),
        (lambda x: gs.compress(x, bits=3), ValueError, "bits"),
        (lambda x: np.ones(5) @ gs.pack(x), TypeError, 'pass dtype="float32"'),
        (lambda x: gs.matmul(x, x[:3], gs.pack(x)), TypeError, "not PreparedOperand"),
        (lambda x: gs.Context(memory_limit=-1), ValueError, "memory_limit is -1"),
        (lambda x: gs.Context(shares=[1, 2]), ValueError, "2 shares"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(gs.to_device(numbers((5, 3))))
