import json
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from helpers import SquareFinder
from live_rig import BenchCamera, PtyReceiver, analyse_more, free_port, listens, program, surveying, wait_for

TOKEN = "correct-horse-battery"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def get(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_without_a_token_only_loopback_names_are_served(tmp_path):
    with surveying(tmp_path, BenchCamera(), status_port=(port := free_port())):
        wait_for(lambda: listens(port))
        assert json.loads(get(port, "/status.json")[1])["drive"] == "drive-0001"
        assert get(port, "/picture.jpg", Host=f"elsewhere.example:{port}")[0] == 403
        assert get(port, "/drive.sqlite")[0] == 404


def test_a_token_guards_everything_and_is_never_logged(tmp_path, capfd, caplog):
    caplog.set_level("DEBUG", "pavecam")
    with surveying(tmp_path, BenchCamera(), status_port=(port := free_port()), status_token=TOKEN):
        wait_for(lambda: listens(port))
        for path in ("/", "/status.json", "/picture.jpg"):
            endings = ("", "?token=", "?token=%C3%A9", f"?token={TOKEN}x", f"?token={TOKEN}")
            assert [get(port, path + ending)[0] for ending in endings] == [403, 403, 403, 403, 200]
    assert TOKEN not in f"{capfd.readouterr()} {caplog.text}"


def test_neither_a_taken_port_nor_stalled_viewers_stop_the_survey(tmp_path, caplog):
    with ExitStack() as cleanup:
        taken = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        port = taken.getsockname()[1]
        survey = cleanup.enter_context(surveying(tmp_path, BenchCamera(), status_port=port))
        wait_for(lambda: "will keep trying" in caplog.text)
        analyse_more(survey, 3)
        taken.close()
        wait_for(lambda: listens(port))
        for request in (b"GET /pic", b"GET /picture.jpg HTTP/1.0\r\nHost: localhost\r\n\r\n") * 5:
            cleanup.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(request)
        analyse_more(survey, 3)
        assert get(port, "/picture.jpg")[1].startswith(b"\xff\xd8")


@pytest.mark.usefixtures("impatient")
def test_a_phone_shows_the_survey_and_its_alarms(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    camera, port, backend, errors = BenchCamera(), free_port(), SquareFinder(), []
    backend.info = backend.info.model_copy(update={"classes": ("<b>square</b>",)})
    with playwright.sync_playwright() as browsers, PtyReceiver(tmp_path / "gps") as receiver:
        browser = browsers.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
        page.on("pageerror", errors.append)

        def shows(selector, text):
            playwright.expect(page.locator(selector)).to_contain_text(text, timeout=60_000)

        settings = {"gps": str(receiver.path), "status_port": port, "status_token": TOKEN}
        with surveying(tmp_path / "out", camera, backend, **settings):
            wait_for(lambda: listens(port))
            page.goto(f"http://127.0.0.1:{port}/?token={TOKEN}")
            shows("#banner", "Surveying")
            shows("#speed", "100 km/h")
            shows("#gps", "Fix: 9, 0.9")
            shows("#counts", "<b>square</b>")
            shows("#latest", "at 48.1")
            wait_for(lambda: page.evaluate("document.getElementById('picture').naturalWidth") == 320)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            page.click("#sound")
            camera.scene = lambda _: None
            receiver.unplug()
            shows(".urgent #banner", "CAMERA LOST")
            shows(".urgent #banner", "GPS LOST")
            playwright.expect(page.locator("#picture")).to_be_hidden(timeout=60_000)
        shows(".urgent #banner", "NO CONTACT")
    assert errors == []
