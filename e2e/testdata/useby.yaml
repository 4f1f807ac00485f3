# $AGENT is the sample agent's URL. A scenario that pauses an agent has its own.
# $RECEIVER is the webhooks' server.
agents:
  main: &agent {url: $AGENT, timeout: 5s}
  short-timeout: {url: $AGENT, timeout: 2s}
  alerts: *agent
  dead-webhook: *agent
  # People get digests by agent, so a scenario that reads a message has its own.
  slack: *agent
  slack-retry: *agent
  mailed: *agent
  flooding: *agent
  warned: *agent
  crashing: *agent
  limited: *agent
  paused: *agent
  paused-between: *agent
  paused-partly: *agent
  stamps: {<<: *agent, ignoreChanges: [timestamp]}
  helpdesk: {<<: *agent, policy: support}
  renders: {<<: *agent, policy: durable}

notify:
  - {webhook: $RECEIVER/signed, secret: signing-key, agents: [alerts, dead-webhook]}
  - {webhook: $RECEIVER/closed, events: [closed], agents: [alerts]}
  - {webhook: $RECEIVER/dead, agents: [dead-webhook]}
  - {webhook: $RECEIVER/each, agents: [flooding, warned, crashing]}
  - {webhook: $RECEIVER/limited, agents: [limited]}
  - {slack: slack-url, agents: [slack, slack-retry, flooding, warned, crashing]}

console:
  url: http://127.0.0.1:8088/console/

aws:
  email: oncall@example.com

policies:
  alerts: {poll: 1s, clocks: {ttl: {limit: 1s, then: [escalate: 1h, cancel]}}}
  fast-poll: {poll: 1s}
  slow-poll: {poll: 2m}
  support: {poll: 1s, clocks: {input-required: 4s}}
  short-submitted: {clocks: {submitted: 2s}}
  short-auth: {clocks: {auth-required: 2s}}
  short-input: {poll: 1s, clocks: {input-required: 6s}}
  short-working: {poll: 1s, clocks: {working: 4s}}
  short-idle: {poll: 1s, clocks: {idle: 6s}}
  escalate-then-cancel: {clocks: {ttl: {limit: 1s, then: [escalate: 3s, cancel]}}}
  renew-then-cancel: {poll: 1s, clocks: {working: {limit: 2s, then: [renew: 8s, cancel]}}}
  escalate-only: {poll: 1s, durable: true, clocks: {idle: {limit: 1s, then: [escalate]}}}
  shadow-ttl: {poll: 1s, shadow: true, clocks: {ttl: 1s}}
  short-lost-after: {poll: 1s, lostAfter: 3s}
  short-give-up: {giveUpAfter: 2s}
