"""Drives headless Chromium over its DevTools pipe. It can resolve no name, so it stays at home."""

import base64
import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time

import pytest

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]
PATIENCE = 180


class Browser:
    def __init__(self, process):
        self.process = process
        self.unread = b""
        self.sent = 0
        self.events = []

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, session=None, **params):
        self.sent += 1
        address = {"sessionId": session} if session else {}
        request = {"id": self.sent, "method": method, "params": params, **address}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        message = self.receive()
        while message.get("id") != self.sent:
            self.events.append(message)
            message = self.receive()
        assert "error" not in message, (method, message)
        return message["result"]

    def open(self, address, width=1280, height=900):
        tab = Tab(self, self.call("Target.createTarget", url="about:blank")["targetId"])
        tab.resize(width, height)
        tab.go(address)
        return tab

    def opened_by(self, tab):
        def find():
            targets = self.call("Target.getTargets")["targetInfos"]
            return [t for t in targets if t.get("openerId") == tab.target and t["type"] == "page"]

        return Tab(self, eventually(find)[0]["targetId"])


def eventually(attempt):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        result = attempt()
        if result:
            return result
        time.sleep(0.1)
    raise TimeoutError("it never happened")


class Tab:
    def __init__(self, browser, target):
        self.browser, self.target = browser, target
        attached = browser.call("Target.attachToTarget", targetId=target, flatten=True)
        self.session = attached["sessionId"]
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def value(self, expression):
        answer = self.call(
            "Runtime.evaluate",
            expression=expression,
            returnByValue=True,
            awaitPromise=True,
            userGesture=True,
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait(self, expression):
        return eventually(lambda: self.value(expression))

    def go(self, address):
        self.call("Page.navigate", url=address)
        self.wait(f"location.href === {json.dumps(address)} && document.readyState === 'complete'")

    def each(self, selector, expression="node.textContent"):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{nodes}.map((node) => {expression})")

    def mouse(self, selector, *moves):
        """Each move is a type of event, and how far across the element it happens."""
        box = self.value(f"""{{
            const node = document.querySelector({json.dumps(selector)});
            node.scrollIntoView({{ block: "nearest" }});
            node.getBoundingClientRect().toJSON();
        }}""")
        self.value("new Promise(requestAnimationFrame)")
        for kind, across in moves:
            place = {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}
            button = {} if kind == "mouseMoved" else {"button": "left", "clickCount": 1}
            self.call("Input.dispatchMouseEvent", type=kind, **place, **button)

    def click(self, selector):
        self.mouse(selector, ("mousePressed", 0.5), ("mouseReleased", 0.5))

    def type(self, selector, text):
        self.each(selector, "node.select()")
        self.call("Input.insertText", text=text)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def events(self, *methods):
        self.value("0")
        mine = [event for event in self.browser.events if event.get("sessionId") == self.session]
        return [event["params"] for event in mine if event.get("method") in methods]

    def complaints(self):
        """Exceptions, and what the browser logged: a breach of the page's policy, a failed load."""
        return self.events("Runtime.exceptionThrown", "Log.entryAdded")

    def requests(self):
        urls = [event["request"]["url"] for event in self.events("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith(("data:", "blob:"))]

    def close(self):
        self.browser.call("Target.closeTarget", targetId=self.target)


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("the page's tests need chromium, which is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # The pipe is descriptors 3 and 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command = [*shell, program, *FLAGS, f"--user-data-dir={profile}", "about:blank"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, start_new_session=True, **pipes) as process:
            try:
                yield Browser(process)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
