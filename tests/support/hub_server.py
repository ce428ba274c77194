"""A loopback server that speaks the Hub's routes for data sets."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits = {}  # by repository and revision, a commit and its files
        self.requests = []
        self.downloads = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def publish(self, repository, files):
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[repository, "main"] = self.commits[repository, commit] = commit, files
        return commit

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        info = re.fullmatch(r"/api/datasets/([^/]+/[^/]+)(?:/revision/(.+))?", path)
        file = re.fullmatch(r"/datasets/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path)
        found = info or file
        if not found or (found[1], "main") not in self.server.commits:
            return self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if (key := (found[1], found[2] or "main")) not in self.server.commits:
            return self.answer(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        commit, files = self.server.commits[key]
        if info:
            siblings = [{"rfilename": name} for name in files]
            listing = {"id": info[1], "sha": commit, "siblings": siblings}
            return self.answer(200, json.dumps(listing).encode(), {})
        content = files[file[3]]
        if self.command == "GET":
            self.server.downloads.append(file[3])
        tag = f'"{hashlib.sha1(content).hexdigest()}"'
        return self.answer(200, content, {"X-Repo-Commit": commit, "ETag": tag})

    do_HEAD = do_GET

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
