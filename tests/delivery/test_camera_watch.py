import pytest

from pitviper_inference.serving.delivery.cameras import CameraReports, Condition

STATES = {"u": "up", "b": "blind", "d": "down"}


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        pytest.param("dddduuuuu", [(6, "up")], id="being opened"),
        pytest.param("d" * 30 + "uuu", [(10, "down"), (32, "up")], id="never there"),
        pytest.param("uuuduuuuduuu", [(2, "up")], id="blips"),
        pytest.param("uuudddbbbuuu", [(2, "up"), (5, "down"), (8, "blind"), (11, "up")], id="down, blind and back"),
        pytest.param("uuu" + "du" * 20, [(2, "up"), (5, "down")], id="flapping"),
        pytest.param("uuu" + "db" * 20, [(2, "up"), (5, "down")], id="flapping between faults"),
        pytest.param("uuu--uuu", [(2, "up"), (3, "down"), (7, "up")], id="closed and opened"),
        pytest.param("u--", [], id="closed before it was told of"),
    ],
)
def test_a_change_is_told_once_and_only_if_it_lasts(seconds, expected):
    watch, told = CameraReports(), []
    for now_s, letter in enumerate(seconds):
        conditions = {"north": Condition(STATES[letter])} if letter in STATES else {}
        for message in watch.changes(conditions, now_s, gone="closed"):
            assert message["event"] == ("camera_up" if message["state"] == "up" else "camera_down")
            told.append((now_s, message["state"]))
    assert told == expected
