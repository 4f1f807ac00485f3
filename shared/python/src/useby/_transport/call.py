"""A sender's request, in A2A 1.0 or 0.3 over JSON-RPC or REST, and the requests and replies made from it."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote

import httpx

from .._deadline import EXTENSION_URI
from .._message import remove_parent
from .document import Object, child, elements, encode, field, objects, parse, text
from .event import Carried, Event
from .mastra import join_chunks

# Each method's name in A2A 1.0 and 0.3.
_RPC_METHODS = {
    "send": ("SendMessage", "message/send"),
    "stream": ("SendStreamingMessage", "message/stream"),
    "subscribe": ("SubscribeToTask", "tasks/resubscribe"),
    "get": ("GetTask", "tasks/get"),
}
_MESSAGE_PATH = re.compile(r"(.*)/message(?::|%3[Aa])(send|stream)")
_TASK_PATH = re.compile(r"(.*)/tasks/([^/:]+?)((?::|%3[Aa])subscribe)?")

# Given no length, some 0.3 agents send no history from GetTask, though they send it all from a blocking call.
_WHOLE_HISTORY = 1_000_000
# Compressing a stream can hold back the task's id until the end.
_UNCOMPRESSED = {"Accept-Encoding": "identity"}
# MethodNotFound and UnsupportedOperation.
_REFUSALS = (-32601, -32004)


def read_call(request: httpx.Request) -> Call | None:
    """Returns None unless the request sends a message, subscribes to a task or gets one."""
    posts = request.method == "POST"
    # Any other stream may be a large upload, so it is left unread.
    body = parse(request.read()) if posts and isinstance(request.stream, httpx.ByteStream) else {}
    path = request.url.raw_path.partition(b"?")[0].decode()
    name = body.get("method")
    if method := next((method for method, names in _RPC_METHODS.items() if name in names), None):
        call = Call(request, body, method, None, text(child(body, "params"), "id"))
    elif posts and (parts := _MESSAGE_PATH.fullmatch(path)):
        call = Call(request, body, parts[2], parts[1], "")
    elif (parts := _TASK_PATH.fullmatch(path)) and (request.method == "GET" or (posts and parts[3])):
        call = Call(request, body, "subscribe" if parts[3] else "get", parts[1], unquote(parts[2]))
    else:
        return None
    return call if call.message or call.task_id else None


class Call:
    def __init__(self, request: httpx.Request, body: Object, method: str, rest_root: str | None, task_id: str) -> None:
        self._request, self._body, self._rest_root = request, body, rest_root
        self._rpc = rest_root is None
        self._params = child(body, "params") if self._rpc else body
        self.method = method
        self.headers = request.headers.copy()
        if rest_root is None:
            self._v03 = body["method"] == _RPC_METHODS[method][1]
        else:
            # The address of a 1.0 agent may end in /v1 too, but its senders name their version.
            self._v03 = rest_root.endswith("/v1") and not self.headers.get("A2A-Version", "").startswith("1")

        sends = method in ("send", "stream")
        # A2A 0.3's proto calls the message "request".
        self.message = child(self._params, "message", "request") if sends else {}
        self.task_id = text(self.message, "taskId", "task_id") if sends else task_id
        """Empty if the call starts a task."""
        self.parent: object = child(child(self.message, "metadata"), EXTENSION_URI).get("parent")
        """The parent that the message named, unchecked. The agent is not sent it."""
        self._edited = remove_parent(self.message)
        self.may_resume = bool(text(self.message, "taskId", "task_id") or text(self.message, "contextId", "context_id"))
        """True if the message may go to a task that the agent already has."""
        self.tenant = text(self._params, "tenant")
        self.streams = method in ("stream", "subscribe")
        if self.streams:
            self.headers.update(_UNCOMPRESSED)
        self.blocks = method == "send" and self._blocks()
        self.timeouts: dict[str, float | None] = request.extensions.get("timeout", {})

    def _blocks(self) -> bool:
        configuration = child(self._params, "configuration")
        if not self._v03:
            return field(configuration, "returnImmediately", "return_immediately") is not True
        if not self._rpc and isinstance(self._params.get("configuration"), dict):
            # Proto's JSON leaves out a value that is false.
            return configuration.get("blocking") is True
        return configuration.get("blocking") is not False

    def set_stamp(self, stamp: Object | None) -> None:
        """Puts a stamp in the message and declares the extension, or removes both."""
        metadata, listed = child(self.message, "metadata"), elements(self.message, "extensions")
        others = [uri for uri in listed if uri != EXTENSION_URI]
        self._edited |= stamp is not None or EXTENSION_URI in metadata or others != listed
        if stamp is None:
            metadata.pop(EXTENSION_URI, None)
            listed[:] = others
            return
        self.message.update(metadata=metadata | {EXTENSION_URI: stamp}, extensions=[*others, EXTENSION_URI])
        header = "X-A2A-Extensions" if self._v03 else "A2A-Extensions"
        if EXTENSION_URI not in self.headers.get(header, ""):
            self.headers[header] = ",".join([*self.headers.get_list(header), EXTENSION_URI])

    def request(self) -> httpx.Request:
        """Returns the call as the sender made it, but for the stamp and the parent."""
        unchanged = self._request.read() if isinstance(self._request.stream, httpx.ByteStream) else b""
        return self._build(self._request.method, self._request.url, encode(self._body) if self._edited else unchanged)

    def as_stream(self) -> httpx.Request:
        body = self._body | {"method": _RPC_METHODS["stream"][self._v03]} if self._rpc else self._body
        request = self._build("POST", self._url("/message:stream"), encode(body))
        request.headers.update({"Accept": "text/event-stream"} | _UNCOMPRESSED)
        return request

    def without_waiting(self) -> httpx.Request:
        configuration = child(self._params, "configuration")
        if self._v03:
            # Older agents require acceptedOutputModes of any configuration.
            configuration = (configuration or {"acceptedOutputModes": []}) | {"blocking": False}
        else:
            name = "return_immediately" if "return_immediately" in configuration else "returnImmediately"
            configuration = configuration | {name: True}
        params = self._params | {"configuration": configuration}
        return self._build("POST", self._request.url, encode(self._body | {"params": params} if self._rpc else params))

    def get_task(self, task_id: str) -> httpx.Request:
        """Asks for the whole history unless the sender wants none, because fasta2a deletes what it leaves out."""
        length = 0 if self._history_length() == 0 else _WHOLE_HISTORY if self._v03 else None
        params: Object = {} if length is None else {"historyLength": length}
        if not self._rpc:
            url = self._url("/tasks/" + quote(task_id, safe=""))
            return self._reading("GET", url.copy_merge_params(params) if params else url, b"")
        params |= {"id": task_id} | ({"tenant": self.tenant} if self.tenant else {})
        body = {"jsonrpc": "2.0", "id": "useby", "method": _RPC_METHODS["get"][self._v03], "params": params}
        return self._reading("POST", self._request.url, encode(body))

    def get_card(self, path: str) -> httpx.Request:
        """Stays on the call's own origin, so that the sender's credentials go nowhere new."""
        return self._reading("GET", self._request.url.copy_with(raw_path=path.encode()), b"")

    def refuses_stream(self, status: int, event: Event) -> bool:
        """Says whether the agent has no method for streams, and so did nothing with the message."""
        if not self._rpc and status in (404, 405, 501):
            return True
        reasons = [detail.get("reason") for detail in objects(event.payload, "details")]
        return event.kind == "error" and (event.payload.get("code") in _REFUSALS or "UNSUPPORTED_OPERATION" in reasons)

    def restore_redirect(self, headers: httpx.Headers) -> None:
        """Points a redirect of the stream back at the blocking route, since the sender will follow it."""
        if "Location" in headers:
            headers["Location"] = re.sub(r"(/message(?::|%3[Aa]))stream", r"\1send", headers["Location"])

    def error_status(self, event: Event) -> int:
        """Returns the HTTP status of a blocking reply that holds a stream's error."""
        code = event.payload.get("code")
        return 200 if self._rpc else code if isinstance(code, int) and 400 <= code < 600 else 500

    def reply(self, task: Event) -> Event:
        """Returns a task as the agent's reply to the blocking call."""
        length, history = self._history_length() or 0, elements(task.payload, "history")
        trimmed = {"history": history[-length:]} if 0 < length < len(history) else {}
        return self._envelope("task", "task", join_chunks(task) | trimmed)

    def ending(self, task: Event, carried: Carried) -> list[Event]:
        """Returns the events that end a stream: each artifact that it has not carried in full, and the final status."""
        ids: Object = {"taskId": task.task_id, "contextId": task.context_id}
        missed = [ids | {"artifact": a, "lastChunk": True} for a in task.artifacts() if not carried.has(a)]
        status = ids | {"status": task.payload["status"]} | ({"final": True} if self._v03 else {})
        updates = [self._envelope("artifactUpdate", "artifact-update", update) for update in missed]
        return [*updates, self._envelope("statusUpdate", "status-update", status)]

    def agent_message(self, message_id: str, words: str) -> Object:
        if self._rpc and self._v03:
            part = {"kind": "text", "text": words}
            return {"kind": "message", "messageId": message_id, "role": "agent", "parts": [part]}
        return {"messageId": message_id, "role": "ROLE_AGENT", "content" if self._v03 else "parts": [{"text": words}]}

    def _envelope(self, name: str, kind: str, payload: Object) -> Event:
        # The type is a kind in 0.3's JSON-RPC, and elsewhere the name of the field that holds the payload.
        typed = payload | {"kind": kind} if self._rpc and self._v03 else {name: payload}
        return Event({"jsonrpc": "2.0", "id": self._body.get("id"), "result": typed} if self._rpc else typed)

    def _history_length(self) -> int | None:
        length = field(child(self._params, "configuration"), "historyLength", "history_length")
        return length if isinstance(length, int) else None

    def _url(self, rest_route: str) -> httpx.URL:
        url = self._request.url
        return url if self._rest_root is None else url.copy_with(path=self._rest_root + rest_route)

    def _reading(self, method: str, url: httpx.URL, body: bytes) -> httpx.Request:
        """Returns a request without the headers that belong to the sender's message."""
        request = self._build(method, url, body)
        request.headers["Accept"] = "application/json"
        for name in ("Idempotency-Key", "Expect") if body else ("Idempotency-Key", "Expect", "Content-Type"):
            request.headers.pop(name, None)
        return request

    def _build(self, method: str, url: httpx.URL, body: bytes) -> httpx.Request:
        headers = self.headers.copy()
        headers.pop("Content-Length", None)
        # The sender's read timeout ends its own wait, and must not end the request beneath it.
        extensions = {**self._request.extensions, "timeout": self.timeouts | {"read": None}}
        return httpx.Request(method, url, headers=headers, content=body or None, extensions=extensions)
