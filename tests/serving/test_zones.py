"""Zones' keys, and the file that keeps them."""

import logging

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pitviper.errors import InputError
from pitviper.specs.serve import ServeSpec
from pitviper.specs.tracking import Zones
from pitviper_inference.serving.pipeline.zones import ZoneStore, check_source_keys, refuse_other_case

ROAD = [[0, 0.8, 1, 1]]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.text(max_size=20))
@example("road\x7f")
@example("\ufffe")
@example("a\x85\u2028b")
@example("\ud800")
def test_any_name_that_is_taken_comes_back_after_a_restart(tmp_path_factory, name):
    spec = ServeSpec(zone_file=str(tmp_path_factory.mktemp("zones") / "zones.json"))
    try:
        zones = Zones.parse({"zones": [{"name": name, "points": ROAD[0]}]}, "body").zones
    except InputError:
        assert name == "\ud800"
        return
    ZoneStore(spec).save("north", zones)
    assert ZoneStore(spec).own("north") == zones


@pytest.mark.parametrize("cameras", [{}, {"cam1": "a.mp4"}])
def test_a_clients_source_may_have_zones_beside_the_cameras(cameras):
    spec = ServeSpec(cameras=cameras, zones={"cam1": [], "cam2": ROAD, "*": ROAD})
    check_source_keys(spec)
    assert len(ZoneStore(spec).own("cam2")) == 1


def test_a_source_in_another_case_is_refused_or_logged_once(caplog):
    book = ZoneStore(ServeSpec(cameras={"north": "a.mp4"}, zones={"Mast": ROAD}))
    with pytest.raises(InputError, match="did you mean north"):
        refuse_other_case("North", ["north"])
    with caplog.at_level(logging.WARNING):
        book.note_other_case("mast")
        book.note_other_case("mast")
    assert caplog.text.count("those of Mast do not apply to the source mast") == 1
