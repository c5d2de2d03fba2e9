"""gemmsmith.torch against torch's own results.

Each type, layout and epilogue costs a kernel's compilation, so the tests share a few of them.
"""

import copy
import gc
import inspect
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import gemmsmith
import gemmsmith.torch
from gemmsmith.torch import Counts, _cost, _spinning, accelerate

SIZE = 8
GRAD_MODES = [torch.enable_grad, torch.no_grad, torch.inference_mode]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def context():
    """Counts calls by itself, so that the tests need not take an acceleration's word."""
    return gemmsmith.get_context()


def whole(*shape, dtype=torch.float32):
    """Small integers, whose products are exact."""
    return torch.randint(-3, 4, shape).to(dtype)


def layer(size=SIZE):
    linear = nn.Linear(size, size)
    linear.load_state_dict({"weight": whole(size, size), "bias": whole(size)})
    return linear


def network():
    return nn.Sequential(layer(), nn.ReLU(inplace=True), layer())


def by_torch(linear, x):
    return functional.linear(x, linear.weight, linear.bias)


def is_left_alone():
    """Whether this thread's products are torch's again."""
    context = gemmsmith.get_context()
    before = context.product_count
    torch.ones(SIZE, SIZE) @ torch.ones(SIZE, SIZE)
    return context.product_count == before


class TestOperator:
    @pytest.mark.parametrize(
        ("a_shape", "b_shape", "bias_shape"),
        [
            ((2, 3), (3, 4), (2, 1)),
            ((3,), (3,), ()),
            ((3,), (3, 4), None),
            ((2, 4, 3), (3,), None),
            ((2, 4, 3), (3, 2), None),
            ((2, 2, 3), (1, 3, 2), None),
        ],
    )
    def test_complex_values_and_two_derivatives_are_right(self, a_shape, b_shape, bias_shape):
        shapes = [shape for shape in (a_shape, b_shape, bias_shape) if shape is not None]
        inputs = [torch.randn(s, dtype=torch.complex128, requires_grad=True) for s in shapes]

        def product(a, b, bias=None):
            return gemmsmith.torch.matmul(a.conj(), b, bias=bias)

        assert_close(product(*inputs), inputs[0].conj() @ inputs[1] + sum(inputs[2:]))
        assert torch.autograd.gradcheck(product, inputs, fast_mode=True)
        assert torch.autograd.gradgradcheck(product, inputs, fast_mode=True)

    @pytest.mark.parametrize("a_shape", [(2, SIZE, SIZE), (SIZE,)])
    def test_it_passes_opcheck(self, a_shape):
        inputs = [whole(*shape).requires_grad_() for shape in (a_shape, (SIZE, SIZE), (SIZE,))]
        report = torch.library.opcheck(torch.ops.gemmsmith.matmul, inputs)
        assert set(report.values()) == {"SUCCESS"}

    def test_it_compiles_as_one_graph_with_its_gradients(self, context):
        linear, x = layer(), whole(SIZE, SIZE).requires_grad_()
        inputs = (x, linear.weight, linear.bias)
        compiled = torch.compile(gemmsmith.torch.linear, fullgraph=True, backend="aot_eager")
        before, grad = context.product_count, whole(SIZE, SIZE)
        actual, expected = compiled(*inputs), linear(x)
        assert torch.equal(actual, expected)
        assert_close(*(torch.autograd.grad(y, inputs, grad) for y in (actual, expected)))
        assert context.product_count - before == 3

    @pytest.mark.parametrize(
        ("b", "options", "error", "message"),
        [
            (torch.ones(4, 2), {}, ValueError, "a has 3 columns but b has 4 rows"),
            (torch.ones(()), {}, ValueError, "at least one dimension"),
            (torch.ones(3, 2).double(), {}, TypeError, "b has torch.float64"),
            (torch.ones(3, 2, device="meta"), {}, ValueError, "b is on meta"),
            ([[1.0]], {}, TypeError, "not list"),
            (torch.ones(3, 2), {"bias": torch.ones(3)}, RuntimeError, "size"),
            (torch.ones(3, 2), {"accuracy": "fast"}, ValueError, "'fast'"),
            (torch.ones(3, 2), {"device": torch.device("cpu")}, TypeError, "an index, a name"),
        ],
    )
    def test_bad_arguments_are_named(self, b, options, error, message):
        with pytest.raises(error, match=message):
            gemmsmith.torch.matmul(torch.ones(2, 3), b, **options)

    def test_a_tangent_is_refused_rather_than_lost(self):
        a = whole(SIZE, SIZE)
        with pytest.raises(NotImplementedError, match="forward-mode"):
            torch.func.jvp(gemmsmith.torch.matmul, (a, a), (a, a))


class Subclass(torch.Tensor):
    pass


class TestProducts:
    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    @pytest.mark.parametrize(
        "call",
        [
            lambda a, b, c: a @ b,
            lambda a, b, c: a @ b[0],
            lambda a, b, c: torch.einsum("ij,jk", a, b),
            lambda a, b, c: torch.tensordot(a, b, 1),
            lambda a, b, c: functional.linear(a.view(2, -1, SIZE), b, c[0]),
            lambda a, b, c: torch.addmm(c, a, b, beta=2, alpha=-3),
            lambda a, b, c: torch.addmm(c[:, :1], a, b, beta=2),
            lambda a, b, c: torch.addmm(c * math.nan, a, b, beta=0),
            lambda a, b, c: torch.addmv(c[0], a, b[0], beta=2),
            lambda a, b, c: torch.mm(a, b, out=torch.empty_like(c)),
            lambda a, b, c: (lambda both: torch.mm(both[0], b, out=both[1]))(torch.stack([a, c])),
            lambda a, b, c: c.clone().addmm_(a, b, beta=2),
            lambda a, b, c: torch.bmm(torch.stack([a, c]), torch.stack([b, a])),
            lambda a, b, c: torch.bmm(a.expand(2, -1, -1), torch.stack([b, c])),
            lambda a, b, c: torch.baddbmm(c[None], a[None], b[None], beta=2),
            lambda a, b, c: torch.complex(a, c).conj().imag @ b,
        ],
    )
    def test_each_form_runs_once_on_the_device(self, call, grad_mode, context):
        inputs = [whole(SIZE, SIZE) for _ in range(3)]
        before = context.product_count
        with grad_mode(), accelerate(min_flops=0) as acceleration:
            actual = call(*inputs)
        assert_close(actual, call(*inputs), rtol=0, atol=0, check_stride=True)
        assert acceleration.counts == Counts(device=1, host=0, uploads=0)
        assert context.product_count - before == 1

    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    @pytest.mark.parametrize(
        "call",
        [
            lambda a: a.long() @ a.long(),
            lambda a: a.to_sparse() @ a,
            lambda a: (a.to("meta") @ a.to("meta")).shape,
            lambda a: a.as_subclass(Subclass) @ a,
            lambda a: a[:, :0] @ a[:0],
            lambda a: torch.addmm(a, a, a, alpha=0),
            lambda a: torch.mm(a, a, out=torch.empty(0)),
            lambda a: torch.mm(a, a, out=torch.empty_like(a).T),
            lambda a: (lambda c: torch.addmm(c, a, a, out=c))(a.clone()),
        ],
    )
    def test_what_the_device_cannot_take_is_left_to_torch(self, call, grad_mode):
        a = whole(SIZE, SIZE)
        with grad_mode(), accelerate(min_flops=0) as acceleration:
            actual = call(a)
        assert_close(actual, call(a))
        assert acceleration.counts.device == 0

    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    @pytest.mark.parametrize(
        "call",
        [
            lambda a: a @ a[1:],
            lambda a: a @ a.double(),
            lambda a: torch.mm(a[None], a),
            lambda a: torch.bmm(a[None], torch.stack([a, a])),
            lambda a: torch.addmm(a[1:], a, a, beta=0),
            lambda a: torch.addmm(a.double(), a, a),
            lambda a: torch.addmm(a, a, a, alpha=1j),
            lambda a: a[:1].clone().addmm_(a, a),
            lambda a: functional.linear(a, a, a[0, 1:]),
        ],
    )
    def test_torch_gives_its_own_errors(self, call, grad_mode):
        a = whole(SIZE, SIZE)
        with grad_mode():
            with pytest.raises(RuntimeError) as expected:
                call(a)
            with accelerate(min_flops=0), pytest.raises(RuntimeError) as actual:
                call(a)
        assert str(actual.value) == str(expected.value)

    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    @pytest.mark.parametrize(
        "call", [torch.linalg.pinv, torch.fft.hfft, lambda z: torch.linalg.vecdot(z, z)]
    )
    def test_operators_that_conjugate_inside_keep_their_results(self, call, grad_mode):
        z = torch.randn(4, 4, dtype=torch.complex64)
        with grad_mode(), accelerate(min_flops=math.inf):
            actual = call(z)
        assert_close(actual, call(z))

    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    def test_autocast_acts_as_it_does_without(self, grad_mode):
        a, b = whole(SIZE, SIZE), whole(SIZE, SIZE)
        with grad_mode(), torch.autocast("cpu"), accelerate(min_flops=math.inf) as acceleration:
            results = [a @ b, torch.einsum("ij,jk", a, b)]
        assert_close(results, [(a @ b).bfloat16()] * 2)
        assert acceleration.counts.host == 2

    def test_a_type_that_the_device_lacks_is_left_to_torch(self, monkeypatch):
        def refuse(*_arguments, **_options):
            raise gemmsmith.UnsupportedError("no f64")

        monkeypatch.setattr(gemmsmith, "pack", refuse)
        linear, x = layer().double(), whole(SIZE, SIZE, dtype=torch.float64)
        acceleration = accelerate(linear, min_flops=0)
        assert torch.equal(linear(x), by_torch(linear, x))
        assert acceleration.counts == Counts(device=0, host=1, uploads=0)

    def test_an_enclosing_mode_still_sees_products(self):
        a = whole(SIZE, SIZE)
        with FlopCounterMode(display=False) as counter, accelerate(min_flops=0):
            a @ a
        assert counter.get_total_flops() == 2 * SIZE**3

    def test_min_flops_is_the_least_that_goes(self):
        a = whole(SIZE, SIZE)
        with accelerate(min_flops=2 * SIZE**3) as acceleration:
            a @ a, a[1:] @ a
        assert acceleration.counts == Counts(device=1, host=1, uploads=0)

    def test_by_default_a_small_product_stays(self):
        with accelerate() as acceleration:
            network()(whole(SIZE, SIZE))
        assert acceleration.counts == Counts(device=0, host=2, uploads=0)

    @pytest.mark.parametrize(
        ("m", "n", "k", "resident", "gains"),
        [
            (4096, 768, 768, True, True),
            (1, 768, 768, True, False),
            (1, 50257, 768, True, True),
            (1, 50257, 768, False, False),
            (4096, 4096, 8, False, False),
        ],
    )
    def test_the_rule_weighs_work_against_travel(self, m, n, k, resident, gains, monkeypatch):
        monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
        staying = 4 * k * n * resident
        assert _cost.gains(2 * m * n * k, 4 * (m * k + k * n + m * n) - staying, staying) == gains

    def test_a_large_result_reuses_memory_only_when_no_view_of_it_lives(self):
        a, b = whole(1024, SIZE), whole(SIZE, 1024)
        expected = a @ b
        with accelerate(min_flops=0):
            row = (a @ b)[0]
            address = row.data_ptr()
            negated = -a @ b
            assert torch.equal(row, expected[0])
            del row
            again = a @ b
        assert again.data_ptr() == address
        assert torch.equal(again, expected)
        assert torch.equal(negated, -expected)


class TestModels:
    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    def test_weights_upload_once(self, grad_mode):
        model, x = network(), whole(2, SIZE // 2, SIZE)
        expected = model(x)
        acceleration = accelerate(model, min_flops=0)
        with grad_mode():
            assert all(torch.equal(model(x), expected) for _ in range(3))
        assert acceleration.counts == Counts(device=6, host=0, uploads=2)
        assert is_left_alone()

    def test_two_derivatives_follow_to_the_device_from_outside_forward(self):
        def gradients(model):
            (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
            return torch.autograd.grad((slope * x.detach()).sum(), list(model.parameters()))

        model, x = network(), whole(SIZE, SIZE).requires_grad_()
        expected = gradients(model)
        with accelerate(min_flops=math.inf) as on_host:
            gradients(model)
        acceleration = accelerate(model, min_flops=0)
        assert_close(gradients(model), expected)
        assert acceleration.counts == Counts(device=on_host.counts.host, host=0, uploads=2)
        assert is_left_alone()

    @pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
    @pytest.mark.parametrize("grad_mode", GRAD_MODES)
    @pytest.mark.parametrize("padded", [False, True])
    def test_fused_layers_send_their_projections(self, grad_mode, padded):
        block = nn.TransformerEncoderLayer(SIZE, 2, SIZE, activation="gelu", batch_first=True)
        encoder, x = nn.TransformerEncoder(block, 1).eval(), torch.randn(2, 4, SIZE)
        padding = torch.arange(4) >= torch.tensor([[4], [3]]) if padded else None
        with grad_mode():
            expected = encoder(x, src_key_padding_mask=padding)
            with accelerate(encoder, min_flops=2 * 7 * SIZE**2) as acceleration:
                assert_close(encoder(x, src_key_padding_mask=padding), expected)
        assert (acceleration.counts.device, acceleration.counts.uploads) == (4, 4)

    @pytest.mark.parametrize(("min_flops", "staying"), [(2 * SIZE**3, 2), (0, 0)])
    def test_the_products_of_attention_are_judged_one_by_one(self, min_flops, staying):
        attention = nn.MultiheadAttention(SIZE, 2, batch_first=True).eval()
        x = torch.randn(2, 4, SIZE)
        with torch.inference_mode():
            expected = attention(x, x, x)
            with accelerate(attention, min_flops=min_flops) as acceleration:
                assert_close(attention(x, x, x), expected)
        assert acceleration.counts == Counts(device=4 - staying, host=staying, uploads=2)

    def test_a_part_of_the_model_can_be_called_by_itself(self):
        model, x = network(), whole(SIZE, SIZE)
        acceleration = accelerate(model, min_flops=0)
        assert torch.equal(model[2].forward(x), by_torch(model[2], x))
        assert acceleration.counts.device == 1
        assert list(inspect.signature(model[2].forward).parameters) == ["input"]

    def test_undo_restores_the_model_and_frees_the_device(self):
        model = network()
        attributes = [set(vars(module)) for module in model.modules()]
        with accelerate(model, min_flops=0) as acceleration:
            result = model(whole(SIZE, SIZE))
            assert acceleration.resident_bytes > 0
        result.sum().backward()
        model(whole(SIZE, SIZE))
        assert (acceleration.counts.device, acceleration.resident_bytes) == (2, 0)
        assert [set(vars(module)) for module in model.modules()] == attributes
        with pytest.raises(RuntimeError, match="was undone"), acceleration:
            pass

    @pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
    def test_a_duplicate_is_plain_and_has_its_own_weights(self, duplicate):
        linear, x = layer(), whole(SIZE, SIZE)
        acceleration = accelerate(linear, min_flops=0)
        other = duplicate(linear)
        other.weight.data += 1
        assert torch.equal(other(x), by_torch(other, x))
        assert acceleration.counts.device == 0
        assert b"gemmsmith" not in pickle.dumps(linear)

    def test_the_innermost_and_latest_choice_holds(self):
        model, x = network(), whole(SIZE, SIZE)
        replaced = accelerate(model, min_flops=0)
        latest = accelerate(model[0], min_flops=math.inf)
        with accelerate(min_flops=0) as block:
            model(x) @ x
        counts = [(each.counts.device, each.counts.host) for each in (replaced, latest, block)]
        assert counts == [(1, 0), (0, 1), (1, 0)]

    @pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
    def test_an_exception_in_forward_leaves_nothing_behind(self, error):
        def fail(*_arguments):
            raise error

        model = network()
        model[1].register_forward_hook(fail)
        accelerate(model, min_flops=0)
        with pytest.raises(error):
            model(whole(SIZE, SIZE))
        assert is_left_alone()

    def test_an_exception_in_backward_leaves_nothing_behind(self):
        linear, x = layer(), whole(SIZE, SIZE)
        accelerate(linear, min_flops=0)
        loss = linear(x).sum()
        x += 1
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
        assert is_left_alone()

    def test_threads_share_a_model_and_its_weights(self):
        def meet(*_arguments):
            all_inside.wait()

        model, inputs = network(), [whole(SIZE, SIZE) for _ in range(4)]
        expected = [model(x) for x in inputs]
        acceleration = accelerate(model, min_flops=0)
        all_inside = threading.Barrier(len(inputs), timeout=60)
        model[1].register_forward_hook(meet)
        with ThreadPoolExecutor(len(inputs)) as pool:
            assert_close(list(pool.map(model, inputs)), expected)
        assert acceleration.counts == Counts(device=8, host=0, uploads=2)

    @pytest.mark.filterwarnings("ignore:.*fork")
    def test_a_forked_worker_falls_back_to_torch(self):
        def work():
            # As in a build of PyTorch that has started CUDA.
            torch.Tensor.is_pinned = Mock(side_effect=RuntimeError("CUDA error"))
            assert torch.equal(linear(x), expected)
            assert acceleration.counts == Counts(device=1, host=1, uploads=1)

        linear, x = layer(), whole(SIZE, SIZE)
        acceleration = accelerate(linear, min_flops=0)
        expected = linear(x)
        worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        worker.start()
        worker.join(60)
        assert worker.exitcode == 0

    def test_a_block_takes_only_its_own_thread(self):
        with accelerate(min_flops=0), ThreadPoolExecutor(1) as pool:
            assert not is_left_alone()
            assert pool.submit(is_left_alone).result()

    @pytest.mark.parametrize(
        ("options", "error", "message"),
        [
            ({"model": torch.mm}, TypeError, "torch.nn.Module"),
            ({"accuracy": 2}, ValueError, "accuracy is 2"),
            ({"min_flops": math.nan}, ValueError, "min_flops is nan"),
        ],
    )
    def test_bad_arguments_are_named(self, options, error, message):
        with pytest.raises(error, match=message):
            accelerate(**options)


# A weight too large to be read whole for so few rows, so that the other checks are on their own.
LARGE = 272
ROWS = 96


def in_place(linear):
    with torch.no_grad():
        linear.weight[3, 5] += 1


def fused_step(linear):
    linear.weight.grad = torch.zeros_like(linear.weight)
    linear.weight.grad[3, 5] = 1
    torch.optim.SGD([linear.weight], lr=1, fused=True).step()


def row_through_data(linear):
    linear.weight.data[3] += 1


def column_through_numpy(linear):
    linear.weight.detach().numpy()[:, 5] += 1


def new_storage(linear):
    changed = linear.weight.detach().clone()
    changed[3, 5] += 1
    linear.weight.data = changed


def new_storage_at_the_same_address(linear):
    memory = linear.weight.detach().numpy()
    memory[3, 5] += 1
    linear.weight = nn.Parameter(torch.from_numpy(memory))


def loaded(linear):
    state = copy.deepcopy(linear.state_dict())
    state["weight"][3, 5] += 1
    linear.load_state_dict(state)


class TestWeights:
    @pytest.mark.parametrize("grad_mode", [torch.no_grad, torch.inference_mode])
    @pytest.mark.parametrize(
        "change",
        [
            in_place,
            fused_step,
            row_through_data,
            column_through_numpy,
            new_storage,
            new_storage_at_the_same_address,
            loaded,
        ],
    )
    def test_a_change_is_uploaded(self, change, grad_mode):
        linear, x = layer(LARGE), torch.ones(ROWS, LARGE)
        acceleration = accelerate(linear, min_flops=0)
        with grad_mode():
            before = linear(x)
        change(linear)
        with grad_mode():
            after = [linear(x), linear(x)]
        assert not torch.equal(by_torch(linear, x), before)
        assert_close(after, [by_torch(linear, x)] * 2, rtol=0, atol=0)
        assert acceleration.counts.uploads == 2

    def test_a_change_shows_through_a_view_with_a_version_of_its_own(self):
        linear, x = layer(LARGE), torch.ones(ROWS, LARGE)
        view = linear.weight.data.T
        with torch.inference_mode(), accelerate(min_flops=0) as acceleration:
            linear(x)
            in_place(linear)
            actual = torch.addmm(linear.bias, x, view)
        assert torch.equal(actual, by_torch(linear, x))
        assert acceleration.counts.uploads == 2

    def test_a_weight_made_in_inference_mode_is_followed(self):
        with torch.inference_mode():
            linear, x = layer(LARGE), torch.ones(ROWS, LARGE)
            acceleration = accelerate(linear, min_flops=0)
            linear(x), linear(x)
            linear.weight[7] += 1
            assert torch.equal(linear(x), by_torch(linear, x))
        assert acceleration.counts.uploads == 2

    @pytest.mark.parametrize(("size", "rows"), [(256, ROWS), (LARGE, 2 * LARGE)])
    def test_one_hidden_write_shows_in_a_small_weight_or_a_large_product(self, size, rows):
        linear, x = layer(size), torch.ones(rows, size)
        accelerate(linear, min_flops=0)
        linear(x)
        linear.weight.data[3, 5] += 1
        assert torch.equal(linear(x), by_torch(linear, x))

    def test_refresh_shows_a_write_that_the_checks_miss(self):
        linear, x = layer(LARGE), torch.ones(ROWS, LARGE)
        acceleration = accelerate(linear, min_flops=0)
        before = linear(x)
        linear.weight.data[3, 5] += 1
        assert torch.equal(linear(x), before)
        acceleration.refresh()
        assert torch.equal(linear(x), by_torch(linear, x))

    def test_nan_in_a_weight_is_no_change(self):
        linear, x = layer(), whole(SIZE, SIZE)
        linear.weight.data[0] = math.nan
        acceleration = accelerate(linear, min_flops=0)
        assert_close([linear(x), linear(x)], [by_torch(linear, x)] * 2, equal_nan=True)
        assert acceleration.counts.uploads == 1

    def test_tied_and_transposed_uses_share_one_copy(self):
        model, x = network(), whole(SIZE, SIZE)
        model[2].weight = weight = model[0].weight

        def run():
            return [model(x), x @ weight, weight @ x, weight.T @ x]

        with accelerate(min_flops=0) as acceleration:
            actual = run()
        assert_close(actual, run(), rtol=0, atol=0)
        assert acceleration.counts == Counts(device=5, host=0, uploads=1)

    def test_slices_of_a_weight_do_not_pile_up(self):
        weight, x = nn.Parameter(whole(2 * SIZE, SIZE)), whole(SIZE, SIZE)
        with accelerate(min_flops=0) as acceleration:
            actual = [x @ weight[:SIZE]]
            one_copy = acceleration.resident_bytes
            actual += [x @ weight[start : start + SIZE] for start in range(1, SIZE)]
        assert_close(actual, [x @ weight[start : start + SIZE] for start in range(SIZE)])
        assert acceleration.resident_bytes == 3 * one_copy

    def test_a_freed_model_frees_the_device(self):
        model = network()
        acceleration = accelerate(model, min_flops=0)
        model(whole(SIZE, SIZE))
        assert acceleration.resident_bytes > 0
        del model
        gc.collect()
        assert acceleration.resident_bytes == 0

    def test_weights_without_room_are_streamed(self, monkeypatch):
        def pack_only_one(*arguments, **options):
            attempts.append(arguments)
            if len(attempts) > 1:
                raise gemmsmith.OutOfMemoryError("full")
            return pack(*arguments, **options)

        attempts, pack = [], gemmsmith.pack
        monkeypatch.setattr(gemmsmith, "pack", pack_only_one)
        model, x = network(), whole(SIZE, SIZE)
        expected = model(x)
        acceleration = accelerate(model, min_flops=0)
        assert all(torch.equal(model(x), expected) for _ in range(3))
        assert acceleration.counts == Counts(device=6, host=0, uploads=1)
        assert len(attempts) == 2

    @pytest.mark.parametrize(("room", "place"), [(0, "device"), (-1, "host")])
    def test_weights_give_way_to_a_product(self, room, place, monkeypatch):
        def matmul_in_what_is_left(*arguments, **options):
            if acceleration.resident_bytes > room:
                raise gemmsmith.OutOfMemoryError("full")
            return matmul(*arguments, **options)

        matmul = gemmsmith.matmul
        monkeypatch.setattr(gemmsmith, "matmul", matmul_in_what_is_left)
        linear, x = layer(), whole(SIZE, SIZE)
        acceleration = accelerate(linear, min_flops=0)
        assert torch.equal(linear(x), by_torch(linear, x))
        assert getattr(acceleration.counts, place) == 1


class TestSleepers:
    @pytest.mark.parametrize(
        ("threads", "cores", "sleepers"), [(16, 16, 1), (8, 16, 2), (4, 16, 0), (1, 1, 0)]
    )
    def test_as_few_start_as_outnumber_the_cores_and_they_end(
        self, threads, cores, sleepers, monkeypatch
    ):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _pid: range(cores))
        monkeypatch.setattr(_spinning, "_sleepers", [])
        _spinning.quieten_workers()
        assert len(_spinning._sleepers) == sleepers
        for sleeper in _spinning._sleepers:
            sleeper.join(60)
            assert not sleeper.is_alive()

    def test_a_daemon_that_goes_on_multiplying_does_not_hold_up_the_exit(self):
        program = """if True:
            import os, threading, time, torch
            from gemmsmith.torch import _spinning

            def go_on():
                while True:
                    _spinning.quieten_workers()
                    time.sleep(0.001)

            torch.get_num_threads, os.sched_getaffinity = lambda: 2, lambda pid: range(2)
            _spinning.quieten_workers()
            assert _spinning._sleepers
            threading.Thread(target=go_on, daemon=True).start()
        """
        subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
