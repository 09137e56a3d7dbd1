"""The live page, in headless Chromium."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import program
from tests.serving.helpers import PATIENT, flight, png, serving, sky, write_video

ORANGE_PIXELS = """() => {
    const canvas = document.getElementById("view");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const columns = new Set();
    for (let at = 0; at < data.length; at += 4) if (data[at] > data[at + 2] + 30) columns.add((at / 4) % canvas.width);
    return [Math.min(...columns) / canvas.width, Math.max(...columns) / canvas.width];
}"""
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 800, "height": 560}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    page.close()
    assert not errors


def test_it_shows_a_camera_with_its_tracks_and_takes_zones(page, model, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    clip = write_video(tmp_path / "a.mp4", flight(100), 8)
    with serving("--model", model, "--source", f"north={clip}", config={"limits": PATIENT}) as server:
        page.goto(server.http)
        expect(page.locator("#state")).to_contain_text(server.status()["model"])
        expect(page.locator("#detections")).to_contain_text(re.compile(r"drone \d"))
        expect(page.locator("#events")).to_contain_text("drone 1 started")
        expect(page.locator("#rate")).to_have_text(re.compile(r"[1-9]"))
        expect(page.locator("#latency")).to_have_text(re.compile(r"\d+ ms"))

        page.get_by_role("button", name="Draw a zone").click()
        box = page.locator("#view").bounding_box()
        page.mouse.move(box["x"] + 1, box["y"] + 0.1 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] + 20, box["y"] + 0.6 * box["height"])
        page.mouse.up()
        expect(page.locator("#zones")).to_contain_text("Zone 1")
        (zone,) = server.client.get("/v1/zones/north").json()["zones"]
        assert zone["points"] == pytest.approx([0, 0.1, 1, 0.6], abs=0.01)
        expect(page.locator("#detections")).to_have_text("Nothing in view")
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#detections")).to_contain_text("drone")
    expect(page.locator("#problem")).to_have_text("The service does not answer")
    assert {url.split("/")[2] for url in asked if not url.startswith("data:")} == {server.http.split("/")[2]}


def test_it_shows_the_problem_of_a_camera_that_is_not_chosen(page, model, tmp_path):
    sound = write_video(tmp_path / "a.mp4", flight(100), 8)
    black_hot = write_video(tmp_path / "b.mp4", [~frame for frame in flight(100)], 8)
    sources = ["--source", f"north={sound}", "--source", f"south={black_hot}"]
    with serving("--model", model, *sources, config={"limits": PATIENT}) as server:
        page.goto(server.http)
        expect(page.locator("#blind li")).to_have_text([re.compile("south.*black-hot")])
        expect(page.locator("#shown")).to_have_text("north")
        expect(page.locator("nav .blind")).to_have_text("south")
        expect(page).to_have_title(re.compile("Problem: south"))
        page.get_by_role("button", name="south").click()
        expect(page.locator("#view")).to_be_visible()


def test_it_asks_for_the_token_and_takes_dropped_images_and_videos(page, model, tmp_path):
    with serving("--model", model, config={"limits": PATIENT}, env={"PITVIPER_TOKEN": "opens"}) as server:
        page.goto(server.http)
        for token, state in (("wrong", "The token is wrong"), ("opens", "onnxruntime")):
            page.locator("#token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("#state")).to_contain_text(state)
        expect(page.locator("#login")).to_be_hidden()

        # No browser could show this file by itself.
        deep = cv2.imencode(".tif", 7000 + 4 * sky((80, 60)).astype(np.uint16))[1]
        page.evaluate(DROP, ["<img src=x>.tif", deep.tolist()])
        expect(page.locator("#detections")).to_contain_text("drone")
        expect(page.locator("#shown")).to_have_text("<img src=x>.tif")
        left = server.detect(deep.tobytes()).json()["detections"][0]["box_xyxy"][0]
        assert page.evaluate(ORANGE_PIXELS)[0] == pytest.approx(left / 160, abs=0.005)

        page.evaluate(DROP, ["cut.png", list(png(sky())[:200])])
        expect(page.get_by_role("alert")).to_contain_text("damaged")

        page.locator("#file").set_input_files(write_video(tmp_path / "a.mp4", flight(15), 30))
        expect(page.locator("#shown")).to_have_text("a.mp4 (ended)")
        expect(page.locator("#detections")).to_contain_text("drone 1")
        # The last box begins at 43.5. What lies to its left is the trail.
        assert page.evaluate(ORANGE_PIXELS)[0] == pytest.approx(20.5 / 160, abs=0.015)
        assert page.locator("#events li").count() == 0
