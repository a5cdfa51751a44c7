import io
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from rewardsmith.labeling.desk import Desk
from rewardsmith.labeling.films import Films


@pytest.fixture
def desk(pool):
    pool.store.queue([(0, 1)])
    with closing(Desk(pool, 1)) as desk:
        yield desk


def test_tabs_that_must_share_a_pair_neither_overwrite_nor_undo_each_other(desk):
    ticket = desk.ticket(desk.pair_for("one"))
    assert desk.ticket(desk.pair_for("two")) == ticket
    assert desk.answer("one", ticket, "left")
    assert not desk.answer("two", ticket, "right")
    assert not desk.undo("two")
    assert [pair.choice for pair in desk.pool.store.pairs()] == ["left"]
    assert desk.pair_for("two") is None


def test_a_ticket_from_another_data_set_labels_nothing(desk):
    assert not desk.answer("one", "0123456789-1-0-1", "left")
    assert not desk.pool.store.labelled()


def test_a_film_shows_the_recorded_states_and_is_drawn_once(pool, monkeypatch):
    with closing(Films(pool.folder, pool.clips)) as films:
        film = films.film(3)
    frames = np.split(np.asarray(Image.open(io.BytesIO(film.strip)).convert("L")), len(film.times))
    places = [frame.mean(0).argmax() * 40 // frame.shape[1] - 20 for frame in frames]
    assert places == pool.clips.clips[3][0].obs[:, 0].astype(int).tolist()
    monkeypatch.delattr("filmed_envs.Slider.render")
    with closing(Films(pool.folder, pool.clips)) as films:
        assert films.film(3) == film


def test_a_tab_keeps_a_pair_that_is_far_down_the_queue(pool):
    pool.store.queue([(0, 1)] * 20)
    pool.store.answer(dict.fromkeys(range(1, 20), "left"), "person")
    with closing(Desk(pool, 20)) as desk:
        assert desk.pair_for("one").id == 20
        for pair in range(1, 20):
            pool.store.retract(pair)
        assert [desk.pair_for(tab).id for tab in ("one", "two", "three")] == [20, 1, 2]
