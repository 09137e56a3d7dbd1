"""Against loopback stand-ins that answer as the two APIs' documents say. The real services have not been called."""

import json
import logging
import os
import time

import httpx
import pytest

from pitviper.errors import InputError, PitviperError
from pitviper.specs.backgrounds import PhotosSpec
from pitviper_bggen.stock.client import StockClient
from pitviper_bggen.stock.providers import Pexels, Pixabay
from pitviper_bggen.stock.step import queries
from tests.bggen.stock_libraries import KEY, SEARCH, Libraries


@pytest.fixture
def libraries(serve, monkeypatch, tmp_path):
    libraries = Libraries()
    libraries.url = serve(libraries)
    monkeypatch.setenv("PITVIPER_CACHE", str(tmp_path / "cache"))
    for name, value in libraries.environment.items():
        monkeypatch.setenv(name, value)
    return libraries


@pytest.fixture
def waits():
    return []


@pytest.fixture
def client(libraries, waits, tmp_path):
    with httpx.Client() as http:
        yield lambda api: StockClient(api(), http, tmp_path / "searches", lambda line: None, waits.append)


def test_queries_take_one_keyword_from_each_pool():
    spec = PhotosSpec(environments=("Sea", "sea ", "hill"), weather=("fog",), angles=("low", "wide"))
    assert sorted(queries(spec)) == ["hill fog low", "hill fog wide", "sea fog low", "sea fog wide"]
    assert queries(PhotosSpec(seed=1))[:5] != queries(PhotosSpec(seed=2))[:5]


def test_fetching_pages_filters_credits_resumes_and_keeps_the_key_to_itself(cli, libraries, tmp_path):
    out = tmp_path / "photos"
    command = ("photos", *SEARCH, "--have-permission", "--count", 20, "--out", out, "--json")
    libraries.broken_photo = 13
    stopped = cli(*command, code=1)
    assert "repeat the command" in stopped.stderr
    assert "unfinished" in cli("backgrounds", "--photos", out, "--out", tmp_path / "b", code=2).stderr
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    libraries.broken_photo = None
    done = cli(*command)
    result = json.loads(done.stdout)
    assert {reason: group["examples"] for reason, group in result["left_out"].items()} == {
        "photos of people": ["pexels-2.jpg"],
        "photos that nearly equal another": ["pixabay-10.jpg"],
        "photos that were gone or damaged": ["pexels-3.jpg"],
    }
    assert result["provided_by"][0] == "Photos provided by Pexels: https://www.pexels.com"
    credits = json.loads((out / "credits.json").read_text())
    assert sorted(credits) == sorted(path.name for path in out.glob("*.jpg"))
    assert len(credits) == result["images"] == 7
    assert credits["pexels-4.jpg"]["text"] == "Photo by user4 on Pexels"
    # Across both runs, each page and each photo was asked for once, but for the one that failed.
    assert len(libraries.searches) == len(set(libraries.searches)) == 6
    assert sorted(number for number, _ in libraries.downloads) == [0, 1, 3, 4, 10, 11, 12, 13, 13, 14]
    assert KEY not in f"{stopped.stderr} {done.stdout} {done.stderr} {libraries.downloads}"
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    (out / "pexels-4.jpg").unlink()
    cli("backgrounds", "--photos", out, "--count", 1, "--out", tmp_path / "b")


def test_nothing_is_asked_without_permission_or_a_key(cli, libraries, tmp_path, monkeypatch):
    assert "--have-permission" in cli("photos", "--out", tmp_path / "out", code=2).stderr
    monkeypatch.delenv("PIXABAY_API_KEY")
    assert "PIXABAY_API_KEY" in cli("photos", "--have-permission", "--out", tmp_path / "out", code=2).stderr
    assert libraries.searches == []


@pytest.mark.parametrize(
    ("api", "refusals", "expected_s"),
    [
        (Pixabay, [(429, {"X-RateLimit-Reset": 37}, b"API rate limit exceeded")], [37]),
        (Pexels, [(429, {}, b"")] * 2, [60, 120]),
        (Pexels, [(429, {"Retry-After": 5}, b""), (503, {}, b"")], [5, 1]),
    ],
)
def test_a_refusal_is_waited_out(client, libraries, waits, api, refusals, expected_s):
    libraries.refusals = list(refusals)
    assert len(client(api).search("field", 1, 3).hits) == 3
    assert waits == expected_s


@pytest.mark.parametrize(("api", "is_timestamp"), [(Pexels, True), (Pixabay, False)])
def test_an_empty_quota_is_waited_out_before_asking_again(client, libraries, waits, api, is_timestamp):
    libraries.headers = {"X-Ratelimit-Remaining": 0, "X-Ratelimit-Reset": 500 + is_timestamp * int(time.time())}
    searcher = client(api)
    searcher.search("a", 1, 3)
    searcher.search("b", 1, 3)
    assert waits == [pytest.approx(500, abs=30)]


def test_the_limit_counts_requests_of_earlier_runs(client, waits, monkeypatch):
    monkeypatch.setattr(Pexels, "limit", (2, 3600))
    for query in "abc":
        client(Pexels).search(query, 1, 3)
    assert waits == [pytest.approx(3600, abs=30)]


def test_answers_are_kept_for_a_day(client, libraries, tmp_path):
    for age_h, searches in ((23, 1), (25, 1), (0, 2)):
        client(Pixabay).search("field", 1, 3)
        assert len(libraries.searches) == searches
        (file,) = (tmp_path / "searches").rglob("*.json")
        os.utime(file, (time.time() - age_h * 3600,) * 2)


@pytest.mark.parametrize(
    ("refusals", "error", "message"),
    [
        ([(400, {}, KEY.encode())], InputError, "check PIXABAY_API_KEY"),
        ([(302, {"Location": "/elsewhere"}, b"")], InputError, "HTTP 302"),
        ([(200, {}, b"<html>")], PitviperError, "not as documented"),
        ([(200, {}, b'{"hits": [{"id": "../x"}]}')], PitviperError, "not as documented"),
        ([(500, {}, b"")] * 4, PitviperError, "HTTP 500"),
        ([(429, {}, b"")] * 7, PitviperError, "HTTP 429"),
        ([(200, {"Content-Encoding": "gzip"}, b"plain")] * 4, PitviperError, "DecodingError"),
    ],
)
def test_failures_end_in_one_line_without_the_key(client, libraries, caplog, refusals, error, message):
    caplog.set_level(logging.DEBUG)
    libraries.refusals = list(refusals)
    with pytest.raises(error, match=message) as caught:
        client(Pixabay).search("field", 1, 3)
    assert KEY not in f"{caught.value} {caplog.text}"
