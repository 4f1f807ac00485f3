agents:
  quotes: {url: "http://127.0.0.1:1", policy: fresh}
