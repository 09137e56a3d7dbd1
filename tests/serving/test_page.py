"""The operator's page, in headless Chromium. The tests share one browser and one service, and so are in one file."""

import json
import re
import signal
from contextlib import closing, contextmanager
from datetime import date, timedelta
from email import message_from_bytes
from itertools import combinations

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import program, wait_for
from tests.serving.airfield import MARKUP, STORED_ALARMS, TOKEN, Airfield, dim_target, drone, empty_sky
from tests.serving.helpers import flight, png, sky, write_video

DEVICES = {
    "desk": {"viewport": {"width": 1000, "height": 640}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}
PATIENCE_MS = 120_000

PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const places = { red: [], white: [] };
    for (let start = 0; start < data.length; start += 4) {
        const [red, , blue] = data.subarray(start, start + 3);
        const place = [((start / 4) % canvas.width) / canvas.width, start / 4 / canvas.width / canvas.height];
        if (red > blue + 60) places.red.push(place);
        else if (blue > 150) places.white.push(place);
    }
    const ends = (found, end) => [0, 1].map((axis) => end(...found.map((place) => place[axis])));
    const boxOf = (found) => (found.length ? [...ends(found, Math.min), ...ends(found, Math.max)] : null);
    return { red: boxOf(places.red), white: boxOf(places.white) };
}"""
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
#: Notes what the page writes on its pictures, and the high notes that it plays, which are those of a drone.
SPIES = """
    window.written = new Set();
    window.highNotes = 0;
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        written.add(text);
        fillText.call(this, text, ...rest);
    };
    const { setValueAtTime } = AudioParam.prototype;
    AudioParam.prototype.setValueAtTime = function (noteHz, timeS) {
        if (noteHz > 800) highNotes++;
        setValueAtTime.call(this, noteHz, timeS);
    };
"""
#: A call is over only once its whole body has come.
COUNT_CALLS = """
    window.calls = [];
    const realFetch = fetch;
    window.fetch = (...given) => {
        const [call, answer] = [{ isOver: false }, realFetch(...given)];
        calls.push(call);
        answer.then((response) => response.clone().blob()).catch(() => {}).then(() => (call.isOver = true));
        return answer;
    };
"""
#: As browsers treat a tab that has long been hidden.
HIDDEN_TAB = """
    Object.defineProperty(document, "hidden", { value: true });
    window.setTimeout = window.setInterval = window.requestAnimationFrame = () => {};
"""


@pytest.fixture(scope="module")
def windows():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"])
        yield {name: browser.new_context(**device, reduced_motion="reduce") for name, device in DEVICES.items()}


@pytest.fixture(scope="module")
def shared_airfield(tmp_path_factory):
    with closing(Airfield(tmp_path_factory.mktemp("airfield"))) as airfield:
        yield airfield


@pytest.fixture
def airfield(shared_airfield):
    yield shared_airfield
    shared_airfield.remove_cameras()


@pytest.fixture
def visit(windows, airfield):
    """Opens a tab. A script's error fails the test, and so does a breach of the policy that allows no other host."""
    pages, faults = [], []

    def open_tab(address="", device="desk", token=TOKEN, script=""):
        pages.append(page := windows[device].new_page())
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.add_init_script(SPIES + script + (f"sessionStorage.setItem('token', '{token}');" if token else ""))
        page.goto(f"{airfield.server.http}/{address}")
        return page

    yield open_tab
    for page in pages:
        page.close()
    assert not faults


def tile(page, name):
    return page.get_by_role("article", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def until(page, expression):
    """Playwright's own way to wait needs `eval`, which the page forbids."""
    return wait_for(lambda: page.evaluate(expression), expression)


def expect_live(camera_tile):
    expect(camera_tile).to_be_visible()
    expect(camera_tile).not_to_contain_text("Not live")
    expect(camera_tile.locator(".picture")).to_have_css("opacity", "1")


def expect_not_live(camera_tile, state):
    expect(camera_tile.locator(".state")).to_have_text(state)
    expect(camera_tile.get_by_text("Not live")).to_be_visible()
    expect(camera_tile.locator(".picture")).to_have_css("opacity", "0.3")


def expect_centred_target(closeup):
    expect(closeup).to_be_visible()
    x0, y0, x1, y1 = wait_for(lambda: closeup.evaluate(PIXELS)["white"], "a target in the close-up")
    assert [(x0 + x1) / 2, (y0 + y1) / 2] == pytest.approx([0.5, 0.5], abs=0.1)
    assert x1 - x0 > 0.06


def place_on(page, x_share, y_share):
    box = page.locator("#enlarged .picture").bounding_box()
    return box["x"] + x_share * box["width"], box["y"] + y_share * box["height"]


def drag(page, start_xy, end_xy):
    page.mouse.move(*start_xy)
    page.mouse.down()
    page.mouse.move(*end_xy)
    page.mouse.up()


def enlarge(visit, name):
    page = visit(f"#camera?name={name}")
    expect_live(tile(page, name))
    expect(button(page, "Draw a zone to ignore")).to_be_enabled()
    return page


def look(airfield, **query):
    """The parts of the wall's answer, by name."""
    answer = airfield.server.client.get("/v1/wall", params=query).raise_for_status()
    form = message_from_bytes(f"Content-Type: {answer.headers['content-type']}\n\n".encode() + answer.content)
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in form.get_payload()
    }


def test_the_wall_sends_only_the_pictures_that_a_viewer_wants_and_lacks(airfield):
    airfield.add_camera("wanted", drone).scene = None
    airfield.add_camera("other")
    assert set(look(airfield)) == {"status"}

    def settled():
        parts = look(airfield, pictures="wanted:,unknown:")
        told = json.loads(parts["status"])["streams"][0]
        return 0.3 < told["age_s"] == told["picture"]["age_s"] and (parts, told["picture"]["id"])

    parts, picture_id = wait_for(settled, "the last picture")
    assert set(parts) == {"status", "picture:wanted"}
    picture = cv2.imdecode(np.frombuffer(parts["picture:wanted"], np.uint8), cv2.IMREAD_UNCHANGED)
    assert picture.shape == (120, 160)
    assert picture[40].max() > 200
    assert set(look(airfield, pictures=f"wanted:{picture_id}")) == {"status"}
    assert airfield.server.client.get("/v1/wall?pictures=a:1:2").status_code == 400


def test_the_token_is_asked_for_in_a_focused_field_with_the_refusal_beside_it(visit):
    page = visit(token=None)
    expect(page.get_by_label("Token", exact=True)).to_be_focused()
    expect(page).to_have_title(re.compile("Locked"))
    page.keyboard.type("wrong\n")
    expect(page.locator("#login").get_by_role("alert")).to_have_text("That token is wrong.")
    expect(page.get_by_label("Token", exact=True)).to_be_focused()
    page.keyboard.type(f" {TOKEN} \n")
    expect(page.locator("#login")).to_be_hidden()
    expect(page.locator("#headline")).to_have_text("No camera is connected")


def test_a_drone_on_any_camera_shows_and_sounds_in_every_view_and_in_a_hidden_tab(visit, airfield):
    airfield.add_camera("north")
    south, east = airfield.add_camera("south"), airfield.add_camera("east")
    hidden, asked = visit(script=HIDDEN_TAB), []
    hidden.on("request", lambda request: asked.append(request.url))
    page = enlarge(visit, "north")
    expect(page.locator("#news")).to_have_text("All quiet 3 cameras watched.")
    button(page, "Sound off").click()
    until(page, "highNotes === 1")

    east.scene = dim_target
    expect(tile(page, "east").locator(".state")).to_have_text("Unidentified")
    expect(page.locator("#headline")).to_have_text("Unidentified: east")
    assert page.evaluate("highNotes") == 1

    south.scene = drone
    expect(tile(page, "south").locator(".state")).to_have_text("Drone")
    expect(tile(page, "north").locator(".state")).to_have_text("Quiet")
    expect(page.locator("#band")).to_have_css("background-color", "rgb(224, 27, 27)")
    for tab in (page, hidden):
        expect(tab).to_have_title("DRONE: south - Pitviper")
    assert not [url for url in asked if "pictures=" in url]
    until(page, "highNotes > 1")
    button(page, "Silence").click()
    expect(button(page, "Silence")).to_be_hidden()
    east.scene = drone
    expect(button(page, "Silence")).to_be_visible()
    button(page, "Sound on").click()
    expect(button(page, "Silence")).to_be_hidden()

    page.get_by_role("link", name="Show").click()
    expect(page.locator("#enlarged .name")).to_have_text("south")
    expect(page.locator("#targets")).to_have_text("Drone 1")
    expect_centred_target(page.locator("#camera-closeup"))
    press(page, "Escape")
    expect_centred_target(tile(page, "south").locator(".inset"))
    press(page, "r")
    expect(page.locator("#headline")).to_have_text("DRONE: south, east")


def test_a_camera_that_freezes_falls_silent_or_goes_is_marked_and_its_picture_is_not_live(visit, airfield):
    airfield.add_camera("frozen", lambda _: empty_sky(0))
    airfield.add_camera("sound")
    silent, gone = airfield.add_camera("silent"), airfield.add_camera("gone")
    page = enlarge(visit, "sound")
    expect_live(tile(page, "silent"))
    expect_live(tile(page, "gone"))
    silent.scene = None
    gone.close()
    for name, state in (("gone", "Down"), ("silent", "Down"), ("frozen", "Blind")):
        expect_not_live(tile(page, name), state)
    expect(page).to_have_title(re.compile("3 cameras have problems"))
    expect(page.locator("#detail")).to_have_text("frozen is blind, silent is down, gone is down.")
    expect_live(tile(page, "sound"))

    press(page, "l")
    silent.scene = empty_sky
    button(page, "Remove from the wall").click()
    expect(page.locator("#news")).to_have_text("frozen is blind The picture is frozen. Restart the camera.")
    expect_live(tile(page, "silent"))


def test_several_tabs_are_all_live_and_hold_no_connection(visit, airfield):
    camera = airfield.add_camera("shared")
    tabs = [visit(script=COUNT_CALLS) for _ in range(3)]
    camera.scene = drone
    for tab in tabs:
        expect(tab).to_have_title("DRONE: shared - Pitviper")
        expect_live(tile(tab, "shared"))
        count = tab.evaluate("calls.length")
        assert count > 0
        until(tab, f"calls.slice(0, {count}).every((call) => call.isOver)")


def test_zones_are_drawn_named_and_removed_and_two_pages_keep_each_other_s(visit, airfield):
    airfield.add_camera("gate", drone)
    page, other = enlarge(visit, "gate"), enlarge(visit, "gate")
    expect(page.locator("#zones")).to_contain_text("set for all cameras")
    expect(page.locator("#targets")).to_contain_text("Drone")
    for tab in (page, other):
        button(tab, "Draw a zone to ignore").click()

    x, y = place_on(page, 0.5, 0.5)
    drag(page, (x, y), (x + 2, y + 2))
    button(page, "Save zone").click()
    expect(page.locator("#sketch-hint")).to_contain_text("too small")
    press(page, "Escape")
    button(page, "Draw a zone to ignore").click()
    drag(page, place_on(page, 0.01, 0.1), place_on(page, 1.05, 0.6))
    expect(page.get_by_label("The zone's name")).to_be_focused()
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.locator("#no-targets")).to_have_text("Nothing in view.")

    for corner in ((0.1, 0.7), (0.5, 0.7), (0.3, 0.9), (0.1, 0.7)):
        other.mouse.click(*place_on(other, *corner))
    for tab in (page, other):
        expect(tab.get_by_label("The zone's name")).to_have_count(2)
        until(tab, f"written.has('Ignored: {MARKUP}')")
    rectangle, triangle = zones = airfield.zones("gate")
    assert rectangle["points"] == pytest.approx([0.01, 0.1, 1, 0.6], abs=0.01)
    assert triangle["points"] == pytest.approx([0.1, 0.7, 0.5, 0.7, 0.3, 0.9], abs=0.01)

    # A slow double click, whose second half lands on the row that has moved up.
    button(page, "Remove").first.click()
    expect(page.get_by_label("The zone's name")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("#targets")).to_contain_text("Drone")
    assert airfield.zones("gate") == [triangle]
    button(page, "Undo").click()
    expect(other.get_by_label("The zone's name")).to_have_count(2)
    assert airfield.zones("gate") == zones[::-1]


def test_the_keyboard_alone_draws_zones_and_sets_rules_and_escape_cancels(visit, airfield):
    camera = airfield.add_camera("keys")
    page = visit()
    expect_live(tile(page, "keys"))
    press(page, "1")
    expect(button(page, "Draw a zone to ignore")).to_be_enabled()
    press(page, "Tab", "Enter", "Space", "ArrowRight", "ArrowDown", "Escape")
    expect(button(page, "Draw a zone to ignore")).to_be_focused()
    press(page, "Tab", "Enter", "Space", "ArrowRight", "ArrowRight", "ArrowDown", "Shift+ArrowDown", "Enter")
    expect(page.get_by_label("The zone's name")).to_be_focused()
    (zone,) = airfield.zones("keys")
    assert (zone["kind"], zone["points"]) == ("alarm", [0.5, 0.5, 0.6, 0.555])
    camera.scene = drone
    expect(page.locator("#headline")).to_have_text("A drone is in view: keys")

    page.keyboard.type("runway")
    press(page, "Tab", "Tab", "Tab", "Enter")
    expect(page.locator("#notice-text")).to_contain_text("Removed")
    expect(button(page, "Draw a zone to ignore")).to_be_focused()
    expect(page.locator("#headline")).to_have_text("DRONE: keys")
    press(page, "Control+z")
    expect(page.get_by_label("The zone's name")).to_have_value("runway")

    page.locator("#sensitivity").focus()
    press(page, "ArrowRight", "ArrowRight", "Tab")
    page.keyboard.type("25\n")
    expect(page.locator("#notice-text")).to_contain_text("25 s")
    rules = airfield.get("rules/keys")
    assert (rules["sensitivity"], rules["join_s"]) == (0.6, 25)
    page.keyboard.type("99999\n")
    expect(page.locator("#notice-text")).to_contain_text("Not saved")
    expect(page.locator("#join")).to_have_value("25")
    press(page, "Tab", "Enter")
    expect(page.locator("#sensitivity-value")).to_have_text("50%")
    press(page, "u")
    expect(page.locator("#sensitivity-value")).to_have_text("60%")


@contextmanager
def slow_call(page, address):
    """The next call to this address goes out only at the end of the block."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)
    yield
    # Playwright hears of a call only while it is being asked something.
    wait_for(lambda: page.evaluate("true") and held, "the call")
    held[0].continue_()


def test_what_is_being_typed_outlasts_the_saving_of_another_field(visit, airfield):
    airfield.add_camera("typing")
    airfield.server.client.post("/v1/rules/typing/zones", json={"name": "road", "points": [0, 0.8, 1, 1]})
    page = enlarge(visit, "typing")
    with slow_call(page, "**/v1/rules/typing/zones/*"):
        page.get_by_label("The zone's kind").select_option("alarm")
        page.get_by_label("The zone's name").fill("run")
    expect(page.locator("#notice-text")).to_contain_text("Changed")
    page.keyboard.type("way\n")
    expect(page.locator("#notice-text")).to_contain_text("way")
    assert [(zone["name"], zone["kind"]) for zone in airfield.zones("typing")] == [("runway", "alarm")]

    with slow_call(page, "**/v1/rules/typing"):
        page.locator("#sensitivity").focus()
        press(page, "ArrowRight", "Tab", "2")
    expect(page.locator("#notice-text")).to_contain_text("55%")
    press(page, "5", "Enter")
    expect(page.locator("#notice-text")).to_contain_text("without a drone")
    assert airfield.get("rules/typing")["join_s"] == 25


def test_on_a_phone_zones_are_drawn_by_touch_and_controls_and_errors_are_on_the_screen(visit, airfield):
    for name in ("phone", "second", "third", "a-camera-with-a-name-that-is-far-too-long-for-any-phone"):
        airfield.add_camera(name)
    page = visit(device="phone")
    for place in range(4):
        expect(page.locator("#wall .tile").nth(place)).to_be_in_viewport(ratio=1)
    tile(page, "phone").tap()
    draw = button(page, "Draw a zone to ignore")
    for control in (draw, page.locator("#enlarged .picture")):
        expect(control).to_be_in_viewport(ratio=0.99)
    draw.tap()
    touch = page.context.new_cdp_session(page)
    for kind, corners in (("touchStart", [(0.2, 0.2)]), ("touchMove", [(0.6, 0.8)]), ("touchEnd", [])):
        points = [dict(zip("xy", place_on(page, *corner), strict=True)) for corner in corners]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.get_by_label("The zone's name")).to_have_value("Zone 1")
    assert airfield.zones("phone")[0]["points"] == pytest.approx([0.2, 0.2, 0.6, 0.8], abs=0.01)

    page.route("**/v1/rules/phone/zones/*", lambda route: route.abort())
    # Chromium may take a tap soon after so quick a swipe for the end of a fling, and send no click.
    button(page, "Remove").click()
    expect(page.get_by_text("Not saved. The service does not answer.")).to_be_in_viewport(ratio=1)
    expect(page.locator("#band")).to_be_in_viewport(ratio=1)
    for address in ("#live", "#camera?name=phone", "#file", "#history", f"#history?open=alarms/{0:016x}"):
        page.goto(f"{airfield.server.http}/{address}")
        if "history" in address:
            expect(page.locator("#entries .card").first).to_be_attached()
        width, height = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert width == 390, address
        assert height < 1800, address
    expect(button(page.locator("#review"), "Not a drone")).to_be_in_viewport(ratio=1)


def test_the_history_has_pictures_dates_filters_pages_and_a_timeline(visit):
    page = visit("#history")
    cards = page.locator("#entries .card")
    page.locator("select[name=source]").select_option("hangar")
    expect(page.locator("#timeline dt")).to_have_text(["hangar"])
    expect(page.locator("#timeline a")).to_have_count(STORED_ALARMS)
    expect(cards.locator(".source")).to_have_text(["hangar"] * 24)
    expect(cards.first).to_contain_text(re.compile(r"\d+ \w+ 20\d\d, \d\d:\d\d:\d\d · 5 s"))
    expect(cards.first.locator(".still img")).to_have_js_property("naturalWidth", 160)
    whole, box = (cards.first.locator(part).bounding_box() for part in (".still img", ".box"))
    corner = [(box["x"] - whole["x"]) / whole["width"], (box["y"] - whole["y"]) / whole["height"]]
    assert corner == pytest.approx([35 / 160, 25 / 120], abs=0.01)
    button(page, "Older").click()
    expect(cards).to_have_count(STORED_ALARMS - 24)
    expect(button(page, "Older")).to_be_disabled()
    button(page, "Newer").click()
    expect(cards).to_have_count(24)
    page.locator("#timeline a").last.click()
    expect(page.locator("#review-title")).to_have_text("Drone · hangar")
    expect(page.locator("#review-note")).to_have_text("This alarm has no clip.")

    page.get_by_role("link", name="Clear").click()
    expect(page.locator("select[name=source]")).to_have_value("")
    day = date.today() - timedelta(days=3)
    page.get_by_label("From").fill(day.isoformat())
    page.get_by_label("To", exact=True).fill(day.isoformat())
    expect(cards.locator(".source")).to_have_text(["mast"])
    page.get_by_role("link", name="Clear").click()
    expect(page.get_by_label("From")).to_have_value("")
    page.locator("select[name=source]").select_option(MARKUP)
    expect(cards).to_have_text([re.compile(f"{re.escape(MARKUP)}.*At 1:02:05")])
    cards.get_by_role("link").click()
    page.reload()
    expect(page.locator("#review-facts")).to_contain_text(f"{MARKUP}.mp4")


def test_verdicts_are_given_by_key_and_by_button_and_undone(visit, airfield):
    page = visit("#history?source=hangar&verdict=none")
    cards = page.locator("#entries .card")
    expect(cards).to_have_count(24)
    press(page, "j", "b", "d", "j", "n")
    wait_for(lambda: airfield.verdicts(source="hangar")[:5] == ["bird", "drone", None, "not_drone", None], "verdicts")
    expect(cards).to_have_count(STORED_ALARMS - 3)
    button(page.locator("#review"), "Helicopter").click()
    expect(button(page.locator("#review"), "Helicopter")).to_have_attribute("aria-pressed", "true")
    assert airfield.verdicts(source="hangar")[4] == "helicopter"
    press(page, *"uuuu")
    wait_for(lambda: not airfield.verdicts(source="hangar", verdict="any"), "the verdicts to be undone")

    press(page, "l")
    flock = page.locator("#latest-tracks .card").filter(has_text="Unidentified \N{MULTIPLICATION SIGN} 3")
    button(flock, "Bird").click()
    expect(page.locator("#notice-text")).to_contain_text("Bird: pond")
    assert airfield.verdicts("tracks", flock="a") == ["bird"] * 3
    expect(flock).to_have_count(0)
    press(page, "u")
    expect(flock).to_have_count(1)
    page.locator("#latest-tracks .card").filter(has_text="pond").last.get_by_role("link").focus()
    press(page, "c")
    wait_for(lambda: airfield.verdicts("tracks", source="pond") == [None, "clutter"], "the track's verdict")


def test_a_new_alarm_shows_in_a_scrolled_list_and_its_clip_plays_with_a_close_up(visit, airfield):
    camera = airfield.add_camera("apron")
    page = visit()
    latest = page.locator("#latest-alarms")
    expect(latest.locator(".card")).to_have_count(12)
    expect(page.locator("#to-review")).to_contain_text("to review")
    waiting = int(page.locator("#to-review").inner_text().split()[0])
    latest.evaluate("list => list.scrollTo(0, 300)")
    camera.scene = drone
    expect(page.locator("#to-review")).to_have_text(f"{waiting + 1} to review")
    button(page, "1 new").click()
    expect(latest.locator(".card").first).to_contain_text(re.compile("apron.*going on"))
    expect(latest.locator(".card").first).to_be_in_viewport()
    frames = airfield.server.status()["streams"][0]["frames"]
    wait_for(lambda: airfield.server.status()["streams"][0]["frames"] > frames + 12, "a longer flight")
    camera.close()

    latest.locator(".card").first.get_by_role("link").click()
    until(page, "document.getElementById('clip').currentTime > 0.2")
    assert page.evaluate("document.getElementById('clip').getVideoPlaybackQuality().totalVideoFrames") > 1
    expect(page.get_by_role("link", name="Save the clip")).to_be_visible()
    press(page, "p")
    (alarm,) = airfield.get("alarms", source="apron")["alarms"]
    (track,) = airfield.get(f"alarms/{alarm['id']}")["tracks"]
    for time_s, x0, *_ in (track["path"][1], track["path"][-2]):
        page.evaluate("time => { document.getElementById('clip').currentTime = time }", time_s + 0.01)

        def is_marked(left=x0 / 160):
            marked = page.locator("#clip-marks").evaluate(PIXELS)["red"]
            return marked and abs(marked[0] - left) < 0.015

        wait_for(is_marked, "the box in the clip")
        expect_centred_target(page.locator("#clip-closeup"))


def test_a_dropped_file_is_plainly_not_live_and_the_cameras_stay_watched(visit, airfield, tmp_path):
    airfield.add_camera("beside")
    page, alarms = visit(), airfield.get("alarms", limit=1)
    problem, result = page.locator("#file-problem"), page.locator("#file-result")
    expect_live(tile(page, "beside"))
    # No browser could show this file by itself.
    deep = cv2.imencode(".tif", 7000 + 4 * sky((80, 60)).astype(np.uint16))[1]
    page.evaluate(DROP, [f"{MARKUP}.tif", deep.tolist()])
    expect(result).to_have_text("Found: drone.")
    expect(page.locator("#file-tile .title")).to_have_text(f"{MARKUP}.tif File, not live")
    assert page.locator("#file-screen .picture").evaluate(PIXELS)["red"][0] == pytest.approx(75.5 / 160, abs=0.02)
    expect_live(tile(page, "beside"))

    overcast = np.dstack([sky() + 60] * 3)
    overcast[:60, :, 0] += 12
    page.evaluate(DROP, ["overcast.png", list(png(overcast))])
    expect(problem).to_contain_text("may not be thermal")
    overcast[:60, :, 0] += 90
    page.evaluate(DROP, ["blue.png", list(png(overcast))])
    expect(problem).to_have_text(
        "This file could not be read. It is in colour. Pitviper needs a thermal picture in grey."
    )
    button(page, "Try it anyway").click()
    expect(result).to_contain_text("Found")
    page.evaluate(DROP, ["cut.png", list(png(sky())[:200])])
    expect(problem).to_contain_text("A damaged image")

    page.locator("#file").set_input_files(write_video(tmp_path / "a.mp4", flight(15), 30))
    expect(result).to_contain_text("Ended. Found: ")
    expect(problem).to_be_hidden()
    assert airfield.get("alarms", limit=1) == alarms
    page.get_by_role("link", name="Back to the cameras").click()
    expect(page.locator("#file-stage")).to_be_hidden()


def test_captions_cover_neither_each_other_nor_a_target_and_a_drone_s_comes_first(visit):
    page, rng = visit("#file"), np.random.default_rng(0)
    draw = """async (detections) => {
        const { drawTargets, penFor } = await import("./drawing.js");
        const [pen, drawn] = [penFor(document.createElement("canvas"), [640, 512]), []];
        pen.fillRect = (x, y, width, height) => drawn.push({ box: [x, y, x + width, y + height] });
        pen.fillText = (text) => (drawn.at(-1).text = text);
        drawTargets(pen, { detections, size_wh: [640, 512] }, [640, 512]);
        return drawn;
    }"""
    for count, centre_xy in ((3, (320, 256)), (30, (320, 256)), (30, (40, 40)), (100, (590, 460))):
        corners = np.clip(rng.normal(centre_xy, 50, (count, 2)), 0, (630, 502))
        boxes = [*np.hstack([corners, corners + 8]).tolist(), [300, 5, 308, 13]]
        flock = [{"label": "bird", "track_id": 1 + place, "box_xyxy": box} for place, box in enumerate(boxes)]
        flock[-1]["label"] = "drone"
        captions = page.evaluate(draw, flock)
        assert captions[0]["text"] == f"drone {count + 1}"
        assert len(captions) >= 4
        places = [caption["box"] for caption in captions]
        assert all(0 <= x0 < x1 <= 640 and 0 <= y0 < y1 <= 512 for x0, y0, x1, y1 in places)
        for one, other in [*combinations(places, 2), *((place, box) for place in places for box in boxes)]:
            assert min(one[2], other[2]) <= max(one[0], other[0]) or min(one[3], other[3]) <= max(one[1], other[1])


def test_a_service_that_falls_silent_is_not_live_and_the_page_goes_on_after_its_restart(visit, airfield):
    airfield.add_camera("night", drone)
    airfield.server.client.post("/v1/rules/night/zones", json={"name": "road", "points": [0, 0.8, 1, 1]})
    page = enlarge(visit, "night")
    expect(page).to_have_title(re.compile("DRONE"))
    # As in a power cut, calls from now on are neither answered nor closed, not even once the service is back.
    is_cut = True
    page.route("**/v1/**", lambda route: is_cut or route.continue_())
    airfield.server.process.send_signal(signal.SIGSTOP)
    try:
        expect_not_live(tile(page, "night"), "No contact")
        expect(page).to_have_title(re.compile("No contact with the service"))
        expect(page.locator("#camera-closeup")).to_be_hidden()
    finally:
        airfield.server.process.send_signal(signal.SIGCONT)
    airfield.close()
    airfield.start()
    airfield.add_camera("night")
    is_cut = False
    expect_live(tile(page, "night"))
    expect(page.locator("#headline")).to_have_text("All quiet")
    page.reload()
    expect(page.get_by_label("The zone's name")).to_have_value("road")
    press(page, "l")
    card = page.locator("#latest-alarms .card").first
    expect(card).to_contain_text(re.compile(r"night.* \d+ s"))
    expect(card.locator("img")).not_to_have_js_property("naturalWidth", 0)
