"""envpool's own MuJoCo scenes, with options laid over them that make them cheap and leave their physics alone."""

import functools
import tempfile
from pathlib import Path

# envpool seeds an environment only when it makes it, and nearly all of that time goes on textures and visual meshes.
UNSEEN = '<compiler discardvisual="true"/>'
# Shadows and multisampling take most of a frame's time where there is no GPU.
DRAWN = '<visual><quality shadowsize="0" offsamples="0" numslices="12" numstacks="8"/></visual>'


@functools.cache
def overlay(assets: str, scene: str, options: str) -> tempfile.TemporaryDirectory[str]:
    """A folder of links that mirrors `assets`, except that the file `scene` within it ends with `options`."""
    folder = tempfile.TemporaryDirectory(prefix="rewardsmith-scene-")
    original, mirror = Path(assets), Path(folder.name)
    for part in Path(scene).parts:
        mirror.mkdir(exist_ok=True)
        for entry in original.iterdir():
            if entry.name != part:
                (mirror / entry.name).symlink_to(entry)
        original, mirror = original / part, mirror / part
    body, end, _ = original.read_text().rpartition("</mujoco>")
    mirror.write_text(body + options + end)
    return folder
