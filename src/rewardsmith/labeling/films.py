"""Pictures of clips, made by playing them again, and kept on disk."""

import io
import math
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image, ImageOps

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, digest, read_bytes, write_atomic
from rewardsmith.core.transition import Tree
from rewardsmith.preferences.clips import Clip, Clips
from rewardsmith.training.jobs import trainer_for
from rewardsmith.training.settings import Settings

FOLDER = "clips"
MOST_FRAMES = 100
LARGEST_FRAME = (480, 384)
TOLERANCE = 1e-3  # one environment alone rounds differently from a batch of them


class Film(NamedTuple):
    """The frames of one clip, one below the other in a JPEG."""

    strip: bytes
    times: list[int]  # the steps taken before each frame
    aspect: float  # a frame's width over its height


class Films:
    """All drawing is done on one thread, because an OpenGL context belongs to the thread that made it."""

    def __init__(self, folder: Path, clips: Clips) -> None:
        self._folder, self._clips = folder / FOLDER, clips
        self._thread = ThreadPoolExecutor(1, "films")
        self._jobs: dict[int, Future[Path]] = {}

    def prepare(self, places: Iterable[int]) -> None:
        """Start on these clips, in order, without waiting for them."""
        for place in places:
            if place not in self._jobs:
                self._jobs[place] = self._thread.submit(self._make, place)

    def is_ready(self, place: int) -> bool:
        """Whether `film` would not have to wait."""
        return place in self._jobs and self._jobs[place].done()

    def film(self, place: int) -> Film:
        """The film of the clip at `place`."""
        self.prepare([place])
        path, steps = self._jobs[place].result(), _steps(self._clips.clips[place])
        strip, times = read_bytes(path), [*range(0, steps, _every(steps)), steps]
        try:
            width, height = Image.open(io.BytesIO(strip), formats=["JPEG"]).size
        except OSError as error:
            raise RewardsmithError(f"{path} is damaged; delete it, and it is drawn again at the next start") from error
        return Film(strip, times, width * len(times) / height)

    def close(self) -> None:
        """Drop the clips that were not begun."""
        self._thread.shutdown(cancel_futures=True)

    def _make(self, place: int) -> Path:
        task, clip = self._clips.task, self._clips.clips[place]
        actions = _actions(clip, task.agents)
        # The name follows from the content, so a data set that is collected again never shows an old film.
        content = repr((FORMAT, MOST_FRAMES, task.spec.record(), clip[0].origin)).encode() + actions.tobytes()
        path = self._folder / f"{place}-{digest(content)}.jpg"
        if path.exists():
            return path
        try:
            pictures, last = trainer_for(task, Settings()).reenact(clip[0].origin, actions, _every(len(actions)))
        except Exception as error:  # the environment is the user's, and may raise anything
            raise RewardsmithError(
                f"cannot draw {task.name}: {error}\nThe page needs an environment that renders with "
                'render_mode="rgb_array". Without one, use --teacher model or --csv'
            ) from error
        if not _ends_as_recorded(clip, last):
            raise RewardsmithError(
                f"clip {place} ends differently when it is played again, so its film would not show what was recorded. "
                f"{task.name} must have the settings that it was collected with, and take all its randomness from the "
                "seed given to reset()"
            )
        write_atomic(path, _strip(pictures))
        return path


def _steps(clip: Clip) -> int:
    return max(len(episode.rewards) for episode in clip)


def _every(steps: int) -> int:
    return math.ceil(steps / MOST_FRAMES)


def _actions(clip: Clip, agents: int) -> np.ndarray:
    """[time, agent]. What stands for an agent that has left is never used."""
    first = clip[0].actions
    actions = np.zeros((_steps(clip), agents, *first.shape[1:]), first.dtype)
    for episode in clip:
        actions[: len(episode.actions), episode.agent] = episode.actions
    return actions


def _ends_as_recorded(clip: Clip, last: Tree) -> bool:
    return all(
        np.allclose(recorded[-1], again[episode.agent], TOLERANCE, TOLERANCE)
        for episode in clip
        if len(episode.rewards) == _steps(clip)
        for recorded, again in zip(jax.tree.leaves(episode.obs), jax.tree.leaves(last), strict=True)
    )


def _strip(pictures: list[Image.Image]) -> bytes:
    # Small pictures are mostly of tiles, which stay sharp if their pixels are repeated.
    small = pictures[0].height < LARGEST_FRAME[1] / 2
    method = Image.Resampling.NEAREST if small else Image.Resampling.BICUBIC
    size = ImageOps.contain(pictures[0], LARGEST_FRAME).size
    frames = np.concatenate([np.asarray(picture.convert("RGB").resize(size, method)) for picture in pictures])
    Image.fromarray(frames).save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()
