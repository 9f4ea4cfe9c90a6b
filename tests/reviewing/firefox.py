"""Debian's Firefox, driven by WebDriver BiDi. Playwright needs a build of its own."""

import itertools
import json
import re
import subprocess
from contextlib import closing, contextmanager

import websocket

from tests.support import wait_for


class Firefox:
    def __init__(self, connection):
        self._connection, self._numbers, self.errors = connection, itertools.count(), []
        self.send(
            "session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "accept"}}
        )
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.do("browsingContext.setViewport", viewport={"width": 1366, "height": 768})

    def send(self, method, **params):
        number = next(self._numbers)
        self._connection.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._connection.recv())).get("id") != number:
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def do(self, method, **params):
        return self.send(method, context=self.context, **params)

    def open(self, address):
        self.do("browsingContext.navigate", url=address, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.context}
        reply = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def wait_until(self, expression):
        wait_for(lambda: self.evaluate(f"Boolean({expression})"))

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.do("input.performActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])


@contextmanager
def firefox(program, profile):
    profile.mkdir()
    # With no names to look up, it calls nobody.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')
    command = [program, "--headless", "--remote-debugging-port=0", "--profile", profile]
    with (log := profile / "log").open("w") as file, subprocess.Popen(command, stderr=file) as run:
        try:
            address = wait_for(lambda: re.search(r"ws://\S+\n", log.read_text()))[0].strip()
            connection = websocket.create_connection(
                f"{address}/session", 120, suppress_origin=True
            )
            with closing(connection):
                yield Firefox(connection)
        finally:
            run.terminate()
