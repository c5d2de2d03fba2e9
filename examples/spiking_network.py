"""A recurrent network of leaky integrate-and-fire neurons, whose synapses are a sparse product.

A network amplifies any difference in rounding into other spikes. So its weights are whole
multiples of 2**-10, as on neuromorphic chips: their sums are exact in any order, and the spikes
must equal NumPy's one for one.
"""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import gemmsmith

Spikes = NDArray[np.bool_]
Currents = NDArray[np.float32]

LEAK, THRESHOLD = np.float32(0.9), np.float32(1)
EXCITATORY_SHARE, CONNECTED_SHARE = 0.8, 0.1


def make_weights(neurons: int) -> Currents:
    """Row i is what a spike of neuron i adds to every other. Inhibition balances excitation."""
    random = np.random.default_rng(0)
    strengths = random.integers(1, 64, (neurons, neurons), dtype=np.int16)
    strengths[random.random((neurons, neurons), dtype=np.float32) >= CONNECTED_SHARE] = 0
    strengths[int(EXCITATORY_SHARE * neurons) :] *= -5
    return strengths.astype(np.float32) / 1024


def simulate(
    synapses: Callable[[Spikes], Currents], trials: int, neurons: int, steps: int
) -> tuple[Spikes, float]:
    """Gives the spikes of each step, trial and neuron, and the median seconds of `synapses`."""
    random = np.random.default_rng(1)
    potentials = random.random((trials, neurons), dtype=np.float32)
    spikes = np.zeros((steps + 1, trials, neurons), dtype=np.bool_)
    seconds = []
    for step in range(steps):
        start = time.perf_counter()
        currents = synapses(spikes[step])
        seconds.append(time.perf_counter() - start)
        drive = np.float32(0.18) * random.random((trials, neurons), dtype=np.float32)
        potentials = LEAK * potentials + currents + drive
        spikes[step + 1] = potentials >= THRESHOLD
        potentials[spikes[step + 1]] = 0
    return spikes[1:], float(np.median(seconds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--neurons", type=int, default=2048)
    parser.add_argument("--trials", type=int, default=64)
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    size = options.trials, options.neurons, options.steps

    weights = make_weights(options.neurons)
    resident = gemmsmith.pack(weights, accuracy="strict")
    spikes, seconds = simulate(
        lambda fired: gemmsmith.matmul(fired, resident, algorithm="sparse"), *size
    )
    expected, numpy_seconds = simulate(lambda fired: fired.astype(np.float32) @ weights, *size)

    different = np.count_nonzero(spikes != expected)
    print(f"{spikes.sum()} spikes, from {spikes.mean():.1%} of the neurons in a step")
    print(f"{different} differ from NumPy's")
    print(f"a step's synapses take {1e3 * seconds:.2f} ms, and {1e3 * numpy_seconds:.2f} in NumPy")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
