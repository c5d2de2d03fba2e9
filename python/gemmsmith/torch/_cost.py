"""The roofline rule that decides whether a product gains on the device.

Only the side of the rule matters, so the figures are round ones for a modest card beside a recent
CPU. The call and the link are as measured on an H100, with Python's share added to the call.
"""

import torch

CALL_SECONDS = 0.2e-3
LINK_BYTES_PER_SECOND = 20e9
DEVICE_FLOPS = 5e12
DEVICE_BYTES_PER_SECOND = 200e9
THREAD_FLOPS = 50e9
THREAD_BYTES_PER_SECOND = 10e9
HOST_BYTES_PER_SECOND = 60e9


def gains(flops: int, travelling_bytes: int, resident_bytes: int) -> bool:
    threads = torch.get_num_threads()
    all_bytes = travelling_bytes + resident_bytes
    host_bandwidth = min(threads * THREAD_BYTES_PER_SECOND, HOST_BYTES_PER_SECOND)
    on_host = max(flops / (threads * THREAD_FLOPS), all_bytes / host_bandwidth)
    on_device = max(flops / DEVICE_FLOPS, all_bytes / DEVICE_BYTES_PER_SECOND)
    return CALL_SECONDS + travelling_bytes / LINK_BYTES_PER_SECOND + on_device < on_host
