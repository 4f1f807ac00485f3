# Each $NAME is the URL of a sample agent. The fixture adds the serve section.
agents:
  helpdesk: {url: $HELPDESK, timeout: 5s}
  billing: {url: $BILLING, timeout: 5s}

policies:
  default: {poll: 2s, clocks: {ttl: 2h}}
  alerts: {clocks: {ttl: {limit: 1s, then: [escalate: 3h, cancel]}}}
  brief: {clocks: {ttl: 1s}}
  support: {poll: 2s, clocks: {ttl: 4h, input-required: {limit: 30m, then: [escalate: 15m, cancel]}}}
