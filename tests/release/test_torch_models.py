"""Real models through gemmsmith.torch, each against torch's own result."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import gemmsmith
import gemmsmith.torch
from gemmsmith.torch import Counts, accelerate

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("grad_mode", [torch.no_grad, torch.inference_mode])
def test_distilgpt2_generates_the_same_greedy_text(grad_mode):
    name, new_tokens = "distilbert/distilgpt2", 20
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    prompt = tokenizer("The fastest way to multiply two matrices is", return_tensors="pt")

    def generate():
        with grad_mode():
            output = model.generate(
                **prompt,
                do_sample=False,
                min_new_tokens=new_tokens,
                max_new_tokens=new_tokens,
                pad_token_id=tokenizer.eos_token_id,
                return_dict_in_generate=True,
                output_logits=True,
            )
        return tokenizer.decode(output.sequences[0]), output.logits

    expected_text, expected_logits = generate()
    context = gemmsmith.get_context()
    before = context.product_count
    acceleration = accelerate(model, min_flops=0)
    text, logits = generate()
    assert text == expected_text
    assert_close(logits, expected_logits, rtol=1e-4, atol=1e-4)
    weights = 4 * model.config.n_layer + 1
    assert acceleration.counts == Counts(device=weights * new_tokens, host=0, uploads=weights)
    assert context.product_count - before == weights * new_tokens


def small_network():
    return nn.Sequential(
        nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 16)
    )


@pytest.mark.parametrize("fused", [False, True])
def test_a_small_network_trains_to_the_same_loss(fused):
    steps, x = 200, torch.randn(256, 16)
    y = torch.sin(x @ torch.randn(16, 16) / 4)

    def train(model):
        optimizer = torch.optim.Adam(model.parameters(), lr=3e-3, fused=fused)
        losses = []
        for _ in range(steps):
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(model(x), y)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        return losses

    model = small_network()
    expected = train(copy.deepcopy(model))
    acceleration = accelerate(model, min_flops=0)
    losses = train(model)
    assert losses == pytest.approx(expected, rel=1e-3)
    assert losses[-1] < losses[0] / 10
    # A layer has a product forward and two backward, but the input needs no gradient.
    assert acceleration.counts == Counts(device=8 * steps, host=0, uploads=3 * steps)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpointed_network_has_the_same_gradients(reentrant):
    model, x = small_network(), torch.randn(256, 16, requires_grad=True)
    plain = copy.deepcopy(model)
    acceleration = accelerate(model, min_flops=0)
    for each in (plain, model):
        checkpoint(each, x, use_reentrant=reentrant).square().mean().backward()
    assert_close(*([p.grad for p in each.parameters()] for each in (model, plain)))
    # Without reentry, the second forward pass stops short of the last product.
    assert acceleration.counts == Counts(device=11 + reentrant, host=0, uploads=3)


@pytest.mark.parametrize("grad_mode", [torch.enable_grad, torch.inference_mode])
def test_autocast_sends_narrow_products(grad_mode):
    model, x = small_network(), torch.randn(256, 16)
    with grad_mode(), torch.autocast("cpu"):
        expected, first = model(x), model[0](x)
        assert_close(gemmsmith.torch.linear(x, model[0].weight, model[0].bias), first)
        with accelerate(model, min_flops=0) as acceleration:
            assert_close(model(x), expected, rtol=0.02, atol=0.01)
    assert acceleration.counts == Counts(device=3, host=0, uploads=0)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16, torch.complex64])
def test_weights_of_each_type_stay_and_are_followed(dtype):
    def whole(*shape):
        return torch.randint(-3, 4, shape).to(dtype) * (1 + 1j if dtype.is_complex else 1)

    def run():
        result = nn.functional.linear(x, weight)
        return result, torch.autograd.grad(result, (x, weight), grad)

    weight, x, grad = nn.Parameter(whole(16, 16)), whole(16, 16).requires_grad_(), whole(16, 16)
    acceleration = accelerate(min_flops=0)
    for _ in range(2):
        with acceleration:
            actual = [run(), run()]
        assert_close(actual, [run()] * 2, rtol=0, atol=0)
        weight.data[3, 5] += 1j if dtype.is_complex else 1
    assert acceleration.counts == Counts(device=12, host=0, uploads=2)


@pytest.mark.parametrize(
    "shapes",
    [
        ((3,), (2, 3, 4), (4,)),
        ((2, 4, 3), (3,), (4,)),
        ((2, 1, 2, 3), (3, 3, 2), (2,)),
        ((0, 3), (3, 2), (2,)),
        ((2, 0), (0, 2), ()),
    ],
)
def test_the_operator_has_derivatives_for_odd_shapes(shapes):
    def product(a, b, bias):
        return gemmsmith.torch.matmul(a, b, bias=bias)

    a, b, bias = (torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes)
    assert_close(product(a, b, bias), a @ b + bias)
    assert torch.autograd.gradcheck(product, (a, b, bias))
    assert torch.autograd.gradgradcheck(product, (a, b, bias))


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_operator_runs_under_inductor(dynamic):
    def loss(linear, x, weight, bias):
        return linear(x.cos(), weight, bias).tanh().square().mean()

    inputs = [torch.randn(shape, requires_grad=True) for shape in ((4, 64, 16), (32, 16), (32,))]
    context = gemmsmith.get_context()
    before = context.product_count
    actual = torch.compile(loss, fullgraph=True, dynamic=dynamic)(gemmsmith.torch.linear, *inputs)
    expected = loss(nn.functional.linear, *inputs)
    assert_close(actual, expected)
    assert_close(torch.autograd.grad(actual, inputs), torch.autograd.grad(expected, inputs))
    assert context.product_count - before == 3


def test_a_model_that_inductor_compiled_is_accelerated():
    model, x = small_network(), torch.randn(256, 16)
    with torch.no_grad():
        expected = model(x)
        compiled = torch.compile(model, fullgraph=True)
        acceleration = accelerate(compiled, min_flops=0)
        assert_close([compiled(x), compiled(x)], [expected] * 2)
    assert acceleration.counts == Counts(device=6, host=0, uploads=3)


def test_the_encoder_benchmark_agrees_with_torch():
    script = ROOT / "bench" / "bert_encoder.py"
    options = ["--batch=2", "--tokens=32", "--layers=2", "--hidden=128", "--min-flops=0"]
    done = subprocess.run(
        [sys.executable, script, *options], capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "13 products on the device" in done.stdout
    assert "| linear 64x512x128 | 2 |" in done.stdout


def test_examples_of_the_manual_run(capsys, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)  # the rule depends on it
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/pytorch.md").read_text(), re.S):
        exec(example, names)
    assert capsys.readouterr().out == "Counts(device=5, host=0, uploads=2)\n"
