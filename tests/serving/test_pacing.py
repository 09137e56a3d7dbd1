import logging

from pitviper_inference.serving.pipeline.pacing import Pacing


def wait(pacing, wait_s, first_s, seconds):
    for number in range(25 * seconds):
        pacing.see(wait_s, first_s + number / 25)


def test_searches_thin_out_under_overload_and_come_back_and_both_are_told_once(caplog):
    pacing = Pacing(lanes=2)
    with caplog.at_level(logging.INFO):
        wait(pacing, 0.002, 0, 5)
        assert pacing.interval_s(0.25) == 0.25
        wait(pacing, 0.1, 5, 20)
        assert (pacing.interval_s(0.25), pacing.interval_s(0), pacing.is_overloaded) == (1, 0, True)
        wait(pacing, 0.002, 25, 20)
    assert (pacing.interval_s(0.25), pacing.is_overloaded) == (0.25, False)
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


def test_a_search_gives_way_to_one_that_is_under_way():
    pacing = Pacing(lanes=2)
    with pacing.searching():
        assert pacing.interval_s(0.25) > 0.25
    assert pacing.interval_s(0.25) == 0.25
