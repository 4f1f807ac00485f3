"""Receives useby's webhooks, and checks their signatures as Standard Webhooks says.

    SIGNING_KEY=whsec_... python3 webhook.py PORT
"""

import base64
import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOLERANCE = 5 * 60
LARGEST_BODY = 1 << 20


def verify(key, headers, body):
    """Takes the body's bytes as they came: parsing and writing it again would change them."""
    sent = headers.get("webhook-timestamp", "")
    if not sent.isdecimal() or len(sent) > 12 or abs(time.time() - int(sent)) > TOLERANCE:
        return False
    signed = f"{headers.get('webhook-id', '')}.{sent}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    return any(hmac.compare_digest(given.encode(), expected) for given in headers.get("webhook-signature", "").split())


class Handler(BaseHTTPRequestHandler):
    timeout = 10
    key: bytes

    def do_POST(self):
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            return self.send_error(413)
        body = self.rfile.read(int(length))
        if not verify(self.key, self.headers, body):
            return self.send_error(401)
        # An event can come twice, with the same id.
        event = json.loads(body)
        print(event["type"], event["task"]["id"], event["task"].get("outcome", "open"), flush=True)
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("SIGNING_KEY"):
        sys.exit(__doc__)
    Handler.key = base64.b64decode(os.environ["SIGNING_KEY"].removeprefix("whsec_"), validate=True)
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
