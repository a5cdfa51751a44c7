"""Worker processes. JAX is not imported at the top, because a worker's environment must be set before JAX starts."""

import contextlib
import multiprocessing.resource_tracker
import os
import signal
import threading
import time
from typing import Any
from unittest import mock

import loky
import loky.backend.resource_tracker
import platformdirs
import psutil
from loky.backend.context import LokyContext

# XLA gains nothing from a second core on networks this small, so each worker keeps to one thread.
ENVIRONMENT = {
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_cpu_prefer_vector_width=512",
    "PJRT_NPROC": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # a restart would lose the compiled code, which is what grows
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_VIDEODRIVER": "dummy",
}
CACHE_FOLDER, CACHE_SECONDS = "JAX_COMPILATION_CACHE_DIR", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"
# Without it, a new Python process imports from the current folder, which may be someone else's run.
SAFE_PATH = "PYTHONSAFEPATH"
JAX_CACHE_SECONDS = 1.0  # JAX's default

_progress: Any = None


def start(count: int) -> tuple[loky.ProcessPoolExecutor, Any]:
    """`count` workers, and the queue on which they tell of their steps. Loky needs no `__main__` guard in scripts."""
    _start_trackers()
    context = LokyContext()  # not by its name, which joblib's copy of loky takes over
    queue = context.SimpleQueue()
    environment = ENVIRONMENT | compilation_cache() | {SAFE_PATH: "1"}
    pool = loky.ProcessPoolExecutor(
        count, context=context, initializer=_initialize, initargs=(queue, os.getpid()), env=environment
    )
    return pool, queue


def _start_trackers() -> None:
    """Loky's two helper processes take this one's environment. The user's own scripts must not get `SAFE_PATH`."""
    # Loky's tracker frees the semaphores of a killed command, and would then warn of a leak that it has mended.
    quiet = f"ignore:::{loky.backend.resource_tracker.__name__}"
    with mock.patch.dict(os.environ, {SAFE_PATH: "1", "PYTHONWARNINGS": quiet}):
        loky.backend.resource_tracker.ensure_running()
        if os.name == "posix":
            multiprocessing.resource_tracker.ensure_running()


def compilation_cache() -> dict[str, str]:
    """The environment variables with which workers on this machine share compiled code, across runs too."""
    cache = {CACHE_FOLDER: str(platformdirs.user_cache_path("rewardsmith") / "jax"), CACHE_SECONDS: "0.2"}
    return {name: os.environ.get(name, value) for name, value in cache.items()}


def cache_compiled_code() -> None:
    """Let this process keep its compiled code as workers do, unless the user has given JAX a cache already."""
    import jax

    if getattr(jax.config, CACHE_FOLDER.lower()) is None:
        cache = compilation_cache()
        jax.config.update(CACHE_FOLDER.lower(), cache[CACHE_FOLDER])
        if getattr(jax.config, CACHE_SECONDS.lower()) == JAX_CACHE_SECONDS:
            jax.config.update(CACHE_SECONDS.lower(), float(cache[CACHE_SECONDS]))


def advanced(steps: int) -> None:
    """In a worker: tell the parent of steps done."""
    _progress.put(steps)


def configure_jax() -> None:
    """Handing a host rollout's small calls to another thread would cost more than the calls."""
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)


def _initialize(queue: Any, parent: int) -> None:
    global _progress
    os.environ.pop(SAFE_PATH)
    configure_jax()
    _progress = queue
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A worker whose parent was killed must not go on writing to a folder that a new run has taken."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
