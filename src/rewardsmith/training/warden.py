"""A script that leads the process group of one run of the user's trainer, and ends it.

It is given the trainer's process id on its input, and acts when that closes, which it does however rewardsmith ends.
"""

import contextlib
import os
import signal
import sys

import psutil

if __name__ == "__main__":
    try:
        with contextlib.suppress(ValueError, psutil.Error):
            trainer = psutil.Process(int(sys.stdin.readline()))
            sys.stdin.read()
            # Launchers such as torchrun put their children in groups of their own.
            for process in (*trainer.children(recursive=True), trainer):
                with contextlib.suppress(psutil.Error):
                    process.kill()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)
