import pytest

from pitviper.data.media import ahead
from pitviper.errors import InputError


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(ahead, "usable_cores", lambda: 2)


def test_an_error_comes_after_all_the_frames_before_it():
    def frames():
        yield from range(20)
        raise InputError("cut off")

    read = []
    with pytest.raises(InputError, match="cut off"):
        read.extend(ahead.read_ahead(frames()))
    assert read == list(range(20))


def test_a_reader_that_stops_early_closes_the_file():
    steps = []

    def frames():
        try:
            yield from range(1000)
        finally:
            steps.append("closed")

    reading = ahead.read_ahead(frames())
    assert next(reading) == 0
    reading.close()
    assert steps == ["closed"]
