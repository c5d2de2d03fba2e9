"""Real models through gemmsmith.torch, each against torch's own result."""

import copy
import subprocess
import sys
from pathlib import Path

import gemmsmith
import gemmsmith.torch
import pytest
import torch
import transformers
from gemmsmith.torch import Counts, accelerate
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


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
    script = Path(__file__).parents[2] / "bench" / "bert_encoder.py"
    options = ["--batch=2", "--tokens=32", "--layers=2", "--hidden=128", "--min-flops=0"]
    done = subprocess.run(
        [sys.executable, script, *options], capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "13 products on the device" in done.stdout
    assert "| linear 64x512x128 | 2 |" in done.stdout
