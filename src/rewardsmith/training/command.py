"""The command that starts the user's own trainer."""

import ast
import contextlib
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import digest, read_bytes

BLANKS = ("{reward}", "{seed}", "{steps}", "{out}")
SHELL_WORDS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
SCRIPT_SUFFIXES = (".py", ".sh")
# Runs go side by side, and a killed one's last words must not be left in a buffer. The user's own values win.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}


class TrainerError(RewardsmithError):
    """The user's trainer failed, and no reward is to blame."""


@dataclass(frozen=True)
class Command:
    """It is split into words before its blanks are filled, so what goes into them is never read as syntax."""

    words: tuple[str, ...]
    files: tuple[tuple[Path, str], ...]  # those that it names or imports from its own folder, with their hashes

    @classmethod
    def parse(cls, text: str) -> Self:
        """The command in `text`, which is quoted as in a shell."""
        if os.name != "posix":
            raise TrainerError("--trainer needs Linux, macOS or WSL")
        try:
            words = tuple(shlex.split(text))
        except ValueError as error:
            raise TrainerError(f"--trainer cannot be split into words: {error}") from error
        if missing := [blank for blank in BLANKS if not any(blank in word for word in words)]:
            raise TrainerError(
                f"--trainer lacks {', '.join(missing)}. Write it as in: 'python train.py {' '.join(BLANKS)}'"
            )
        if syntax := SHELL_WORDS.intersection(words):
            raise TrainerError(f"--trainer runs without a shell, so {min(syntax)!r} won't work; put it in a script")
        if not shutil.which(words[0]):
            raise TrainerError(f"--trainer starts with {words[0]!r}, which is not a program that can be run here")
        return cls(words, tuple((path, _hash(path)) for path in sorted(_files(words))))

    @property
    def name(self) -> str:
        """Its program and scripts. Its other words may hold secrets, so no run folder gets them."""
        scripts = [word for word in self.words[1:] if word.endswith(SCRIPT_SUFFIXES) and os.path.isfile(word)]
        return " ".join(Path(word).name for word in (self.words[0], *scripts))

    @property
    def fingerprint(self) -> str:
        """Changes when the command or one of its files does."""
        return digest(repr((self.words, sorted(content for _, content in self.files))))

    def refuse_edits(self) -> None:
        """Runs from before and after an edit must not be compared."""
        for path, content in self.files:
            if path.suffix in SCRIPT_SUFFIXES and _hash(path) != content:
                raise TrainerError(f"{path} changed while it was in use. Run the command again to train with it anew")

    def run(self, values: Mapping[str, object], log: Path, seconds: float, stop: threading.Event) -> int | None:
        """Its exit code, or None if `seconds` or `stop` came first. Nothing that it started outlives this call."""
        blanks = "|".join(map(re.escape, BLANKS))
        words = [re.sub(blanks, lambda blank: str(values[blank[0][1:-1]]), word) for word in self.words]
        watching = [sys.executable, "-P", str(Path(__file__).with_name("warden.py"))]
        deadline = time.monotonic() + seconds
        with log.open("wb") as output, subprocess.Popen(watching, 0, stdin=subprocess.PIPE, process_group=0) as warden:
            assert warden.stdin is not None
            trainer = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=ENVIRONMENT | os.environ,
                process_group=warden.pid,
            )
            warden.stdin.write(b"%d\n" % trainer.pid)
            while (code := trainer.poll()) is None and time.monotonic() < deadline and not stop.wait(0.05):
                pass
        trainer.kill()
        trainer.wait()
        return code


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise TrainerError(f"cannot read {path}, which --trainer uses: {error.strerror}") from error


def _files(words: tuple[str, ...]) -> set[Path]:
    named = [shutil.which(words[0]) or "", *words[1:], *(word.partition("=")[2] for word in words)]
    waiting = [Path(name).resolve() for name in named if os.path.isfile(name)]
    if "-m" in words[:-1] and all(map(str.isidentifier, (module := words[words.index("-m") + 1]).split("."))):
        waiting += _modules(Path.cwd(), f"{module}.__main__")
    roots, found = {Path.cwd(), *(path.parent for path in waiting if path.suffix == ".py")}, set()
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported(path, roots) if path.suffix == ".py" else []
    return found


def _imported(script: Path, roots: set[Path]) -> Iterator[Path]:
    """The files under `roots` that `script` imports. It is parsed, and not run."""
    with contextlib.suppress(SyntaxError, ValueError, IndexError):
        for node in ast.walk(ast.parse(read_bytes(script))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
                for root in [script.parents[level - 1]] if level else roots:
                    for alias in node.names:
                        yield from _modules(root, f"{package}.{alias.name}")


def _modules(root: Path, name: str) -> Iterator[Path]:
    """The files that importing `name` from `root` would run."""
    for part in filter(None, name.split(".")):
        root /= part
        yield from filter(os.path.isfile, (root.with_name(f"{root.name}.py"), root / "__init__.py"))
