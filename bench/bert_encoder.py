"""Times a BERT encoder with random weights in plain PyTorch on the CPU, and accelerated.

Both are whole forward passes of one model, from token ids to hidden states. They take turns, so a
change in the machine's speed falls on both. Further passes, which are not among those, time each
operator. Exits with 1 if the outputs differ by more than rounding explains.
"""

import argparse
import copy
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import BertConfig, BertModel

import gemmsmith
import gemmsmith.torch

HEAD_SIZE = 64
REST_SECONDS = 0.3  # so that no pass inherits the state of the threads from the one before
LEAST_SHARE_SHOWN = 0.005
ALLOWED_ERRORS = {"float32": 1e-5, "float16": 1e-2, "bfloat16": 5e-2}


@dataclass
class Profile:
    """Sums over some passes, by operator."""

    seconds: dict[str, float] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)
    total_seconds: float = 0


class Stopwatch(TorchDispatchMode):
    def __init__(self, profile: Profile) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._profile = profile

    def __torch_dispatch__(
        self,
        func: Callable[..., object],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> object:
        start = time.perf_counter()
        result = func(*args, **(kwargs or {}))
        elapsed = time.perf_counter() - start
        name = label(func.__name__.split(".")[0], args)
        self._profile.seconds[name] = self._profile.seconds.get(name, 0) + elapsed
        self._profile.calls[name] += 1
        return result


def label(operator: str, args: Sequence[Any]) -> str:
    if operator == "linear":
        return f"linear {args[0].shape[:-1].numel()}x{len(args[1])}x{args[0].shape[-1]}"
    if operator == "addmm":
        return f"addmm {len(args[1])}x{args[2].shape[1]}x{len(args[2])}"
    return operator


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--batch", type=int, default=32, help="sequences")
    parser.add_argument("--tokens", type=int, default=128, help="in each sequence")
    parser.add_argument("--layers", type=int, default=12, help="of the encoder")
    parser.add_argument("--hidden", type=int, default=768, help=f"a multiple of {HEAD_SIZE}")
    parser.add_argument("--dtype", choices=ALLOWED_ERRORS, default="float32", help="of both")
    parser.add_argument("--attention", choices=["sdpa", "eager"], default="sdpa", help="of both")
    parser.add_argument("--no-grad", action="store_true", help="in place of inference mode")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="PyTorch's")
    parser.add_argument("--samples", type=int, default=7, help="timed passes of each")
    parser.add_argument("--device", help="as in GEMMSMITH_DEVICE")
    parser.add_argument("--accuracy", type=accuracy, default="full", help="strict, full or 1e-3")
    parser.add_argument("--min-flops", type=float, help="in place of the roofline rule")
    arguments = parser.parse_args()
    for name in ("batch", "tokens", "layers", "hidden", "threads", "samples"):
        if getattr(arguments, name) < 1:
            parser.error(f"--{name} must be at least 1")
    if arguments.hidden % HEAD_SIZE != 0:
        parser.error(f"--hidden must be a multiple of {HEAD_SIZE}")
    return arguments


def accuracy(text: str) -> str | float:
    return text if text in ("full", "strict") else float(text)


def random_encoder(arguments: argparse.Namespace) -> torch.nn.Module:
    config = BertConfig(  # type: ignore[no-untyped-call,unused-ignore]
        hidden_size=arguments.hidden,
        num_hidden_layers=arguments.layers,
        num_attention_heads=arguments.hidden // HEAD_SIZE,
        intermediate_size=4 * arguments.hidden,
        max_position_embeddings=max(512, arguments.tokens),
    )
    config._attn_implementation = arguments.attention
    model: torch.nn.Module = BertModel(config)  # type: ignore[no-untyped-call,unused-ignore]
    # Biases start as zeros, which would hide a product that lost its bias.
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.02)
    return model.to(getattr(torch, arguments.dtype)).eval()


def timed(model: torch.nn.Module, tokens: Tensor) -> tuple[float, Tensor]:
    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    hidden = model(tokens).last_hidden_state
    return time.perf_counter() - start, hidden


def profile_of(model: torch.nn.Module, tokens: Tensor, passes: int) -> Profile:
    profile = Profile()
    with Stopwatch(profile):
        profile.total_seconds = sum(timed(model, tokens)[0] for _ in range(passes))
    return profile


def print_times(times: dict[str, list[float]]) -> None:
    print("\n| forward pass | median, ms | least | most |\n|---|---|---|---|")
    for name, seconds in times.items():
        figures = (statistics.median(seconds), min(seconds), max(seconds))
        print(f"| {name} |", " | ".join(f"{1e3 * figure:.1f}" for figure in figures), "|")
    plain, accelerated = map(statistics.median, times.values())
    print(f"\nspeed-up: {plain / accelerated:.2f}x")


def print_profiles(plain: Profile, ours: Profile, passes: int) -> None:
    def row(name: str, calls: object, plain_seconds: float, seconds: float) -> None:
        times = f"{1e3 * plain_seconds / passes:.1f} | {1e3 * seconds / passes:.1f}"
        print(f"| {name} | {calls} | {times} | {seconds / ours.total_seconds:.0%} |")

    print("\n| operator, MxNxK | calls | plain, ms | accelerated, ms | share |")
    print("|---|---|---|---|---|")
    plain_rest, our_rest = plain.total_seconds, ours.total_seconds
    for name, seconds in sorted(ours.seconds.items(), key=lambda item: -item[1]):
        if seconds >= LEAST_SHARE_SHOWN * ours.total_seconds:
            row(name, ours.calls[name] // passes, plain.seconds[name], seconds)
            plain_rest -= plain.seconds[name]
            our_rest -= seconds
    row("other operators, freeing memory, and Python", "", plain_rest, our_rest)
    row("all, with the stopwatch", "", plain.total_seconds, ours.total_seconds)


def main() -> int:
    arguments = parse_arguments()
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    plain = random_encoder(arguments)
    ours = copy.deepcopy(plain)
    tokens = torch.randint(BertConfig().vocab_size, (arguments.batch, arguments.tokens))
    context = gemmsmith.get_context(arguments.device)
    acceleration = gemmsmith.torch.accelerate(
        ours, device=context, accuracy=arguments.accuracy, min_flops=arguments.min_flops
    )
    print(
        f"{arguments.layers} layers of {arguments.hidden} in {arguments.dtype}, "
        f"{arguments.batch} x {arguments.tokens} tokens; PyTorch {torch.__version__} "
        f"on {arguments.threads} threads; {', '.join(context.device_names)}"
    )

    without_grad: AbstractContextManager[object]
    without_grad = torch.no_grad() if arguments.no_grad else torch.inference_mode()
    with without_grad:
        _, expected = timed(plain, tokens)
        first_seconds, _ = timed(ours, tokens)
        counts = acceleration.counts
        print(
            f"a pass has {counts.device} products on the device and {counts.host} on the host; "
            f"the first took {first_seconds:.2f} s, and uploaded {counts.uploads} weights "
            f"that hold {acceleration.resident_bytes / 1e6:.0f} MB"
        )

        times: dict[str, list[float]] = {"plain": [], "accelerated": []}
        for _ in range(arguments.samples):
            times["plain"].append(timed(plain, tokens)[0])
            seconds, actual = timed(ours, tokens)
            times["accelerated"].append(seconds)
        print_times(times)

        difference = actual.double() - expected.double()
        error = float(difference.norm() / expected.double().norm())
        print(f"outputs differ by {error:.1e} norm-wise, and at most {difference.abs().max():.1e}")
        print(f"uploads after the first pass: {acceleration.counts.uploads - counts.uploads}")

        passes = min(arguments.samples, 3)
        plain_profile = profile_of(plain, tokens, passes)
        with acceleration:  # first, so that the stopwatch sees each call before it does
            print_profiles(plain_profile, profile_of(ours, tokens, passes), passes)

    tolerance = 0 if isinstance(arguments.accuracy, str) else arguments.accuracy
    return 0 if error <= ALLOWED_ERRORS[arguments.dtype] + arguments.layers * tolerance else 1


if __name__ == "__main__":
    sys.exit(main())
