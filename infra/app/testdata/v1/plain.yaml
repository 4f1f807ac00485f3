agents:
  quotes:
    url: https://quotes.example.com
