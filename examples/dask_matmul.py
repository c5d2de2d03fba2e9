"""Multiplies two Dask arrays on a local cluster, whose workers use gemmsmith for each chunk."""

# mypy: untyped-calls-exclude="dask,distributed"

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import gemmsmith


def matmul(a: da.Array, b: da.Array) -> da.Array:
    """Each task takes all of k, so that its chunk of the result leaves the device only once."""
    dtype = np.result_type(a.dtype, b.dtype)
    product: da.Array = da.blockwise(
        gemmsmith.matmul, "ij", a, "ik", b, "kj", concatenate=True, meta=np.empty((0, 0), dtype)
    )
    return product


def work_done() -> tuple[str, int]:
    context = gemmsmith.get_context()
    return context.device_names[0], context.product_count


def main() -> None:
    a, b = np.random.default_rng(0).standard_normal((2, 512, 512))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        c = matmul(da.from_array(a, chunks=256), da.from_array(b, chunks=256)).compute()
        for device, products in client.run(work_done).values():
            print(f"{products} products on {device}")
    print(f"largest difference from NumPy: {np.abs(c - a @ b).max():.1e}")


# Workers import this file. They are spawned, not forked, which no OpenCL driver would survive.
if __name__ == "__main__":
    main()
