"""A little work on a GPU in PyTorch, JAX or CuPy. It prints a result.

cuda_frameworks.py FRAMEWORK [PROFILE]

With PROFILE, the framework's own profiler writes there.
"""

import contextlib
import sys


def use_torch(profile=None):
    import torch

    torch.manual_seed(0)
    matrix = torch.randn(2048, 2048, device="cuda")
    images = torch.randn(32, 16, 128, 128, device="cuda")
    filters = torch.randn(32, 16, 3, 3, device="cuda")

    def work():
        for _ in range(20):
            total = (matrix @ matrix).relu().mean()
            total += torch.nn.functional.conv2d(images, filters).abs().mean()
        return total.item()

    def mark():
        """A kernel named spin_kernel: what lies between two is compared."""
        torch.cuda._sleep(1000)
        torch.cuda.synchronize()

    work()
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    session = torch.profiler.profile(activities=activities) if profile else contextlib.nullcontext()
    with session:
        mark()
        result = work()
        mark()
    if profile:
        session.export_chrome_trace(profile)
    return result


def use_jax(profile=None):
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(x):
        for _ in range(8):
            x = jnp.tanh(x @ x.T) / x.sum(axis=0)
        return x

    x = jax.device_put(jnp.ones((256, 256)), jax.devices("gpu")[0])
    with jax.profiler.trace(profile) if profile else contextlib.nullcontext():
        return sum(float(step(x)[0, 0]) for _ in range(10))


def use_cupy():
    import cupy

    x = cupy.ones((512, 512), "float32")
    return sum(float((x @ x + 1).mean()) for _ in range(10))


print(f"{globals()['use_' + sys.argv[1]](*sys.argv[2:]):.4g}")
