"""Other libraries' arrays: DLPack and PyOpenCL."""

import ml_dtypes
import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
import torch

import gemmsmith as gs
from arrays import assert_same, numbers

A, B = numbers((5, 3)), numbers((3, 4))


@pytest.mark.parametrize(
    ("theirs", "ours"), [(torch.float32, "f4"), (torch.bfloat16, ml_dtypes.bfloat16)]
)
def test_dlpack_tensors_are_read_and_written_in_place(theirs, ours):
    a, b = torch.tensor(A.T, dtype=theirs).T[1:], torch.tensor(B, dtype=theirs)
    assert_same(gs.matmul(a, b), (A[1:] @ B).astype(ours))
    whole = torch.zeros(6, 4, dtype=theirs)
    out = whole[2:]
    assert gs.matmul(a, gs.pack(b), out) is out
    assert torch.equal(whole[2:], a @ b)
    assert not whole[:2].any()


def test_an_exporter_of_the_first_dlpack_can_be_written_to():
    class Old:
        def __dlpack__(self, stream=None):
            return out.__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

    out = np.zeros((5, 4), "f4")
    gs.matmul(A, B, Old())
    assert_same(out, A @ B)


def test_tensors_whose_memory_is_not_their_value_are_refused():
    class OnCuda:
        def __dlpack__(self, **_):
            raise AssertionError("it must not be asked")

        def __dlpack_device__(self):
            return 2, 0

    complex_a = torch.tensor(A) * 1j
    for tensor, error, words in [
        (OnCuda(), TypeError, "another library's device"),
        (torch.tensor(A, requires_grad=True), TypeError, "detach"),
        (torch.tensor(A).bfloat16().requires_grad_(), TypeError, "detach"),
        (complex_a.conj(), TypeError, "conjugate"),
        (complex_a.conj().imag, ValueError, "resolve_neg"),
        (torch.tensor(A).to(torch.float8_e5m2), TypeError, "float8_e5m2|DLPack"),
    ]:
        with pytest.raises(error, match=words):
            gs.matmul(tensor, B)


@pytest.fixture(scope="module")
def context():
    name = gs.get_context().device_names[0]
    devices = [d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == name]
    return cl.Context(devices[:1])


@pytest.fixture(scope="module", params=["in order", "out of order"])
def queue(request, context):
    any_order = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    return cl.CommandQueue(context, properties=0 if request.param == "in order" else any_order)


def test_pyopencl_arrays_give_one_of_their_kind(queue):
    a, b = cla.to_device(queue, A), cla.to_device(queue, B)
    product = gs.matmul(a[1:], b)
    assert isinstance(product, cla.Array)
    assert_same(product.get(), A[1:] @ B)
    assert_same(gs.matmul(A, b[:, ::-2]).get(), A @ B[:, ::-2])
    assert_same(gs.matmul(a, gs.pack(b)).get(), A @ B)
    assert_same((a @ gs.to_device(B, queue)).numpy(), A @ B)
    assert_same(gs.matmul(a[:0], b).get(), A[:0] @ B)
    gs.matmul(a, b[:, :3], out=a)
    assert_same(a.get(), A @ B[:, :3])


def test_the_product_waits_for_an_arrays_events_and_adds_its_own(context, queue):
    a, b = cla.to_device(queue, 0 * A), cla.to_device(queue, B)
    gate, other = cl.UserEvent(context), cl.CommandQueue(context)
    a.add_event(cl.enqueue_copy(other, a.data, A, wait_for=[gate], is_blocking=False))
    product = gs.matmul(a, b)
    status = product.events[-1].command_execution_status
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert status != cl.command_execution_status.COMPLETE
    assert_same(product.get(other), A @ B)


def test_arrays_of_two_opencl_contexts_are_refused(queue):
    with pytest.raises(ValueError, match="another OpenCL context"):
        gs.matmul(cla.to_device(queue, A), gs.to_device(B))
    with pytest.raises(TypeError, match="use it as it is"):
        gs.to_device(cla.to_device(queue, A))


def test_a_queue_keeps_its_context_while_an_array_lies_there(context, queue):
    resident = gs.to_device(A, device=queue)
    for other in [cl.CommandQueue(context) for _ in range(17)]:
        gs.get_context(other)
    assert_same(np.asarray(gs.matmul(resident, B, device=queue)), A @ B)
