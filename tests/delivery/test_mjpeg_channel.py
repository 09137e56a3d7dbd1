import asyncio
import time
from types import SimpleNamespace

from pitviper_inference.serving.http import mjpeg


def test_a_picture_is_encoded_once_for_all_viewers_and_never_for_none(monkeypatch):
    encoded = []
    monkeypatch.setattr(mjpeg, "live_jpeg", lambda name, answer, *_: encoded.append(answer.number) or answer.number)
    monkeypatch.setattr(mjpeg, "down_jpeg", lambda name, size_wh: ("down", size_wh))
    monkeypatch.setattr(mjpeg, "_REPEAT_S", 600)
    monkeypatch.setattr(mjpeg, "_STALE_S", 600)
    stream = SimpleNamespace(is_up=True, alarm_id=None, state="quiet", is_blind=False, latest=None)
    service = SimpleNamespace(streams={"north": stream}, is_stopping=False)

    def answer(number):
        result = SimpleNamespace(size_wh=(160, 120), request=SimpleNamespace(arrived_s=time.monotonic()))
        stream.latest = SimpleNamespace(number=number, result=result)

    async def watch():
        channel = mjpeg.Channel(service, "north")
        viewers = [channel.jpegs() for _ in range(5)]
        for number in range(6):
            answer(number)
            if number % 2:
                assert await asyncio.gather(*map(anext, viewers)) == [number] * 5
            await asyncio.sleep(0.01)
        service.is_stopping = True
        assert [[jpeg async for jpeg in viewer] for viewer in viewers] == [[("down", (160, 120))]] * 5

    asyncio.run(watch())
    assert encoded == [1, 3, 5]
