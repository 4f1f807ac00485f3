"""Sends an A2A agent a task with a use-by time, and has useby enforce it.

    USEBY_API=URL python3 send.py AGENT ENDPOINT SECONDS TEXT

AGENT is useby's name for the agent, and ENDPOINT its A2A 1.0 JSON-RPC address.
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid
from datetime import datetime, timedelta, timezone

EXTENSION = "urn:useby:deadline:v1"
ENDED = {"TASK_STATE_COMPLETED", "TASK_STATE_FAILED", "TASK_STATE_CANCELED", "TASK_STATE_REJECTED"}


def post(url, body, headers, timeout=5.0):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    with urllib.request.urlopen(request, timeout=timeout) as reply:
        return json.load(reply)


def call(endpoint, method, params, timeout=30.0):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    reply = post(endpoint, body, {"A2A-Version": "1.0", "A2A-Extensions": EXTENSION}, timeout)
    if "error" in reply:
        raise RuntimeError(f"{method}: {reply['error']['message']}")
    return reply["result"]


def register(registration):
    """Reports a failure and goes on, since the agent already has the task."""
    token = os.environ.get("USEBY_TOKEN")
    try:
        task = post(os.environ["USEBY_API"].rstrip("/") + "/v1/tasks", registration, {"Authorization": f"Bearer {token}"} if token else {})
        if task["phase"] == "closed":
            print("not watched:", task["outcome"])
        else:
            print("registered", task["id"])
    except urllib.error.HTTPError as refusal:
        print("not registered:", refusal.read().decode().strip())
    except OSError as error:
        print("not registered:", error)


def wait(endpoint, task, until):
    """Returns the task once it ends, or None when this process's own timer runs out."""
    while task["status"]["state"] not in ENDED:
        time.sleep(min(0.25, max(until - time.monotonic(), 0)))
        left = until - time.monotonic()
        if left <= 0:
            return None
        try:
            task = call(endpoint, "GetTask", {"id": task["id"]}, timeout=left)
        except (OSError, RuntimeError) as error:
            print("a look failed:", error, file=sys.stderr)
    return task


def main(agent, endpoint, seconds, text):
    # A time must have a zone, which datetime.now() alone leaves out.
    useful_by = (datetime.now(timezone.utc) + timedelta(seconds=float(seconds))).isoformat(timespec="milliseconds")
    until = time.monotonic() + float(seconds)
    reply = call(endpoint, "SendMessage", {
        "message": {
            "messageId": str(uuid.uuid4()),
            "role": "ROLE_USER",
            "parts": [{"text": text}],
            "extensions": [EXTENSION],
            "metadata": {EXTENSION: {"usefulBy": useful_by}},
        },
        # A blocking call would give the task's id too late to register it.
        "configuration": {"returnImmediately": True},
    })
    task = reply.get("task")
    if task is None:
        print("answered without a task")
        return
    # With once, sending this again cannot undo a release.
    register({"agent": agent, "taskId": task["id"], "contextId": task.get("contextId", ""), "usefulBy": useful_by, "once": True})

    # useby stops the work. What to do without its result is the sender's business.
    task = wait(endpoint, task, until)
    print("ended as " + task["status"]["state"] if task else "out of time: falling back")


if __name__ == "__main__":
    if len(sys.argv) != 5 or "USEBY_API" not in os.environ:
        sys.exit(__doc__)
    main(*sys.argv[1:])
