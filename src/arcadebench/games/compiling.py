"""Compiles the games' kernels with numba. Importing this takes about a second, so only code that needs it does."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

Kernel = Callable[..., Any]


def compiler(*modules: ModuleType) -> Callable[[Kernel], Kernel]:
    """Gives a function that compiles a kernel. A kernel may use the constants and functions of these modules.

    numba's cache misses a change outside the kernel's own file, but it keeps each signature apart. So a kernel has a
    last parameter, `_sources`, which is given an empty array whose type is named after the text of all the modules.
    """
    digest = hashlib.sha256("".join(map(_register, modules)).encode()).hexdigest()[:16]
    sources = np.empty(0, [(f"sources_{digest}", np.uint8)])

    def compile_kernel(function: Kernel) -> Kernel:
        kernel: Any
        try:
            kernel = njit(function, nogil=True, error_model="numpy", cache=True)
        except RuntimeError:  # there is no folder to keep a cache in
            kernel = njit(function, nogil=True, error_model="numpy")
        return lambda *arguments: kernel(*arguments, sources)

    return compile_kernel


@cache
def _register(module: ModuleType) -> str:
    """Lets compiled code call the module's functions. Gives its source."""
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__:
            register_jitable(error_model="numpy", forceinline=True)(function)
    return inspect.getsource(module)
