"""A scripted stand-in for a model's API, which keeps what a client sends it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DONE = "The stand-in is done."


class Call(NamedTuple):
    tool: str
    arguments: dict


class StandIn(ThreadingHTTPServer):
    """Answers each turn with the next of `steps`, and then with DONE. A step maps a request to a Call or a text."""

    def __init__(self, client):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.client = client
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.turns = []  # without the requests for a title or a summary
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path, request):
        reply = "<state_snapshot>A summary.</state_snapshot>"
        if self.client.is_turn(request):
            self.turns.append(request)
            reply = self.steps.pop(0)(request) if self.steps else DONE
        return self.client.encode(reply, path, f"id{len(self.turns)}")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        is_stream = isinstance(answer, list)
        body = ("".join(map(_event, answer)) if is_stream else json.dumps(answer)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


def text_of(value):
    """Join all the strings in a request, or in a part of one."""
    if isinstance(value, dict | list):
        return "\n".join(map(text_of, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
