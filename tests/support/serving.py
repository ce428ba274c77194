"""A real `upsolve serve` on a free loopback port."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys


class Served:
    def __init__(self, process):
        self.process = process
        line = process.stderr.readline()
        self.url, port = re.search(r"(http://127.0.0.1:(\d+))", line).groups()
        self.port = int(port)

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, content, headers)
        return connection

    def ask(self, path, body=None, **headers):
        with contextlib.closing(self.send(path, body, **headers)) as connection:
            response = connection.getresponse()
            text = response.read().decode()
        is_json = "json" in response.headers.get("content-type", "")
        return response.status, json.loads(text) if is_json else text

    def metric(self, name):
        return float(re.search(rf"^{name} (.*)", self.ask("/metrics")[1], re.MULTILINE)[1])


@contextlib.contextmanager
def serving(*arguments, **environment):
    command = [sys.executable, "-m", "upsolve", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield Served(process)
        finally:
            process.kill()
