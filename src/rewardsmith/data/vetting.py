"""Minari follows whatever an HDF5 file says, and the file may be someone else's."""

from collections.abc import Iterable, Iterator
from typing import Any

from gymnasium import spaces

from rewardsmith.core.errors import require

EPISODES = "main_data.hdf5"
JPEG_START = b"\xff\xd8\xff"


def vetted_episodes(storage: Any, numbers: Iterable[int]) -> Iterator[dict[str, Any]]:
    """`MinariStorage.get_episodes`, with a `ValueError` before one that would open another file or run a program."""
    return iter(storage.get_episodes(_vetted(storage, numbers)))


def _vetted(storage: Any, numbers: Iterable[int]) -> Iterator[int]:
    with require("h5py", "data").File(storage.data_path / EPISODES, "r") as file:
        for number in numbers:
            name = f"episode_{number}"
            _refuse_other_files(file.id, name.encode())
            if storage.jpeg_encoding:
                _refuse_other_pictures(file[name]["observations"], storage.observation_space)
                _refuse_other_pictures(file[name]["actions"], storage.action_space)
            yield number


def _refuse_other_files(group: Any, name: bytes) -> None:
    """On h5py's low-level objects, which take a fraction of the time to open."""
    h5py = require("h5py", "data")
    if group.links.get_info(name).type != h5py.h5l.TYPE_HARD:
        raise ValueError("it has a link, which may lead to another file")
    member = h5py.h5o.open(group, name)
    if isinstance(member, h5py.h5g.GroupID):
        for inner in member:
            _refuse_other_files(member, inner)
    elif (layout := member.get_create_plist()).get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
        raise ValueError("it takes an array from another file")


def _refuse_other_pictures(stored: Any, space: spaces.Space) -> None:
    """Minari lets Pillow guess each picture's format, and Pillow runs PostScript in Ghostscript."""
    if isinstance(space, spaces.Dict):
        for key in stored:
            _refuse_other_pictures(stored[key], space[key])
    elif isinstance(space, spaces.Tuple):
        for index in range(len(stored)):
            _refuse_other_pictures(stored[f"_index_{index}"], space[index])
    elif require("minari.dataset.minari_storage", "data").is_image_space(space) and not all(
        bytes(picture).startswith(JPEG_START) for picture in stored[()]
    ):
        raise ValueError("its pictures are not JPEG, although its metadata.json says so")
