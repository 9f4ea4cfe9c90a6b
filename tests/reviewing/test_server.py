"""The reading room's own server, asked over HTTP."""

import http.client
import json
import re
import time
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

import exudask
from exudask.store.backend import Backend
from exudask.store.marks import Marks
from exudask.store.writer import Writer
from tests.rendering.programme import MODEL
from tests.support import every_byte, jpeg, put, rows, screen


def ask(address, body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("POST" if body else "GET", f"{parts.path}?{parts.query}", body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def listed(room, **query):
    status, body = ask(f"{room.address}rows/0?{urlencode({'opened': time.time()} | query)}")
    assert status == 200, body
    return json.loads(body)


def mark(room, photo_id, said, **more):
    sent = {"photo_id": photo_id, "at": time.time_ns() // 10**6, "reader": "", "exudates": said}
    return ask(f"{room.address}marks", json.dumps(sent | more))[0]


def serve(store, reader="Ann", **options):
    return exudask.review(store, reader=reader, browser=False, **options)


def history(store, photo_id):
    return sorted(Marks(Backend(store)).history().get(photo_id, ()))


@pytest.fixture(scope="module")
def ids(programme):
    return rows(programme)["photo_id"].rename(lambda source: source[6:-4])


def test_only_its_own_pages_with_the_token_are_answered(own_programme, ids):
    with serve(own_programme) as room:
        root, token = re.fullmatch(r"(http://127.0.0.1:\d+)/([\w-]{32})/", room.address).groups()
        port = urlsplit(root).port
        sockets = psutil.Process().net_connections()
        assert {each.laddr.ip for each in sockets if each.laddr.port == port} == {"127.0.0.1"}
        sent = json.dumps({"photo_id": ids["c"], "at": 1, "reader": "", "exudates": "no"})
        for path in ("", "rows/0", f"files/{ids['c']}.jpg", f"visits/{ids['c']}", "marks"):
            body = sent if path == "marks" else None
            for start in ("/", f"/{token[:-1]}/", f"/{token}x/", "/%C3%A9/"):
                assert ask(f"{root}{start}{path}", body)[0] == 403
            for headers in (
                {"Host": f"clinic.example:{port}"},
                {"Origin": "http://clinic.example"},
                {"Origin": "null"},
                {"Sec_Fetch_Site": "same-site"},
            ):
                assert ask(room.address + path, body, **headers)[0] == 403
            assert not history(own_programme, ids["c"])
            assert ask(room.address + path, body, Origin=root)[0] == 200
        ticket = room.ticket()
        assert token not in ticket and [ask(ticket)[0] for _ in range(2)] == [302, 403]


def test_wrong_requests_are_refused_and_store_nothing(own_programme, ids):
    with serve(own_programme, where={"clinic": "South"}) as room:
        for path in ("rows/0?sort=uri", "rows/0?show=x", "rows/0?marked=x"):
            assert ask(room.address + path)[0] == 400
        for name in (f"{ids['c']}.jpg", f"{ids['broken']}.jpg", f"{ids['copy']}.png", ".jpg"):
            assert ask(f"{room.address}files/{name}")[0] == 404
        assert ask(f"{room.address}marks", "{")[0] == 400
        assert mark(room, ids["copy"], "maybe") == mark(room, ids["broken"], "no") == 400
        assert mark(room, ids["copy"], "no", at=10**15) == 400
        assert mark(room, ids["c"], "no") == mark(room, "", "no") == 404
    assert not (own_programme / "marks").exists()
    with pytest.raises(exudask.UsageError):
        serve(own_programme, reader=" ")


def test_marks_are_saved_beside_a_job_and_serve_as_labels_until_forgotten(own_programme, ids):
    name = ids["bleeding"]
    with serve(own_programme) as room:
        with Writer(own_programme):
            for said, at in (("no", 1), ("withdrawn", 2), ("yes", 3), ("no", 1)):
                assert mark(room, name, said, at=at) == 200
        saved = [(each.reader, each.exudates) for each in history(own_programme, name)]
        assert saved == [("Ann", "no"), ("Ann", "withdrawn"), ("Ann", "yes")]
        [figures] = exudask.evaluate(own_programme).runs.values()
        assert figures["photographs"]["fn"] == 2

        assert ask(f"{room.address}files/{name}.jpg")[0] == 200
        exudask.forget(own_programme, {"source": "south/bleeding.jpg"})
        assert ask(f"{room.address}files/{name}.jpg")[0] == mark(room, name, "no") == 404
        assert name not in listed(room)["columns"]["photo_id"]
    assert name.encode() not in every_byte(own_programme)


def test_a_mark_never_overrules_a_mask_and_a_decision_never_deletes_it(own_programme, ids):
    with serve(own_programme) as room:
        mark(room, ids["c"], "no", at=1)
        assert listed(room, marked="disputed")["columns"]["photo_id"] == [ids["c"]]
        assert rows(own_programme)["label"]["north/c.jpg"] == "yes"
        mark(room, ids["c"], "no", at=2, decides=True, overrules="yes")
        assert not listed(room, marked="disputed")["total"]
        assert rows(own_programme)["label"]["north/c.jpg"] == "no"
        mark(room, ids["c"], "withdrawn")
    assert rows(own_programme)["label"]["north/c.jpg"] == "yes"
    assert exudask.open(own_programme).truth("north/c.jpg").any()


def test_a_blind_reader_is_sent_nothing_of_a_result_before_marking(own_programme, ids):
    with serve(own_programme, "Bob") as other:
        mark(other, ids["c"], "no")
    with serve(own_programme, blind=True) as room:
        plain = listed(room, show="all", sort="who")
        for query in ({"show": "referred"}, {"sort": "-score"}, {"sort": "order"}):
            assert listed(room, **query) == plain
        assert not listed(room, search="north south")["total"] + listed(room, search="too")["total"]
        assert not plain["marks"] and not listed(room, marked="disputed")["total"]
        place = plain["columns"]["photo_id"].index(ids["c"])
        told = {name for name, values in plain["columns"].items() if values[place] is not None}
        assert told == {
            *("photo_id", "source", "patient", "side", "laterality_seen", "taken_at"),
            *("pictured", "withheld"),
        }
        drawing = f"{room.address}files/{ids['c']}.js"
        assert b'"layers": {}' in ask(drawing)[1] and b'"fovea_x": null' in ask(drawing)[1]
        assert ask(f"{room.address}accuracy")[0] == 404
        assert b'class="tile"' not in ask(room.address)[1]

        for at, said in enumerate(("yes", "ungradable"), 1):
            mark(room, ids["c"], said, at=at, blind=True)
        assert b'"exudates": "M' in ask(drawing)[1]
        after = listed(room)
        assert after["columns"]["verdict"].count(None) == 6 and after["disputed"] == [ids["c"]]
    assert [each.blind for each in history(own_programme, ids["c"])] == [True, False, False]


def test_a_reload_brings_what_was_screened_meanwhile(own_programme, tmp_path):
    with serve(own_programme) as room:
        screen(put(tmp_path / "new.jpg", jpeg(3, 0) + b"\0"), own_programme, model=MODEL)
        assert listed(room, show="all")["total"] == 8
        ask(room.address)
        assert listed(room, show="all")["total"] == 9
