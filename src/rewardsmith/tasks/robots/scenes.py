"""envpool's own MuJoCo scenes, with options laid over them that make them cheap and leave their physics alone."""

import contextlib
import functools
from pathlib import Path

import platformdirs

from rewardsmith.core.files import digest, write_atomic

# envpool seeds an environment only when it makes it, and nearly all of that time goes on textures and visual meshes.
UNSEEN = '<compiler discardvisual="true"/>'
# Shadows and multisampling take most of a frame's time where there is no GPU.
DRAWN = '<visual><quality shadowsize="0" offsamples="0" numslices="12" numstacks="8"/></visual>'


@functools.cache
def overlay(assets: str, scene: str, options: str) -> Path:
    """A folder of links that mirrors `assets`, except that the file `scene` within it ends with `options`.

    It is named by its content, so that processes can share it, and making it again mends it.
    """
    body, end, _ = Path(assets, scene).read_text().rpartition("</mujoco>")
    folder = platformdirs.user_cache_path("rewardsmith") / "scenes" / digest(assets + scene + body + options)
    write_atomic(folder / scene, body + options + end)
    original, mirror = Path(assets), folder
    for part in Path(scene).parts:
        for entry in original.iterdir():
            with contextlib.suppress(FileExistsError):
                (mirror / entry.name).symlink_to(entry)
        original, mirror = original / part, mirror / part
    return folder
