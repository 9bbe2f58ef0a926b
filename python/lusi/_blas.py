"""SciPy's BLAS and LAPACK, lent to the extension, which runs them on its own threads."""

import os
import sys
import threading
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

import scipy
from threadpoolctl import OpenBLASController, ThreadpoolController


def _capsules(name: str) -> Any:
    """Load one module of scipy.linalg alone: the whole package takes longer than a small fit."""
    full_name = f"scipy.linalg.{name}"
    if "scipy.linalg" in sys.modules:
        return import_module(full_name).__pyx_capi__
    spec: Any = PathFinder.find_spec(full_name, [os.path.join(scipy.__path__[0], "linalg")])
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules.pop(full_name, None)  # so that a later import binds it to its package
    return module.__pyx_capi__


_CAPSULES = _capsules("cython_blas") | _capsules("cython_lapack")
_LIBRARIES = ThreadpoolController().select(user_api="blas").lib_controllers

_lock = threading.Lock()
_users = 0
_saved_threads: list[int] = []

# Another thread must not hold the lock at a fork, or the child could never take it.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)

# A capsule's name is its C signature.
if "int *" not in repr(_CAPSULES["dgemm"]):
    raise ImportError("lusi needs a SciPy whose cython_blas has 32-bit integers")


def routine(name: str) -> object:
    """The capsule that holds a routine's address."""
    return _CAPSULES[name]


def limit_threads() -> None:
    """Keep BLAS on one thread until every call has been matched by `restore_threads`."""
    global _users
    with _lock:
        _users += 1
        if _users == 1:
            _saved_threads[:] = [library.num_threads for library in _LIBRARIES]
            _set_threads([1] * len(_LIBRARIES))


def restore_threads() -> None:
    global _users
    with _lock:
        _users -= 1
        if _users == 0:
            _set_threads(_saved_threads)


def _set_threads(counts: list[int]) -> None:
    # threadpoolctl ignores every thread but the first to set a count, and fits run on any.
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_LIBRARIES, counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()
