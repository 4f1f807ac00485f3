# $AGENT is the sample agent's URL. A scenario that pauses an agent has its own.
# $RECEIVER is the webhooks' server.
agents:
  main: &agent {url: $AGENT, timeout: 5s}
  impatient: {url: $AGENT, timeout: 2s}
  alerts: *agent
  unheard: *agent
  paused: *agent
  paused-between: *agent
  paused-partly: *agent
  stamps: {<<: *agent, ignoreChanges: [timestamp]}
  helpdesk: {<<: *agent, policy: support}
  renders: {<<: *agent, policy: durable}

notify:
  - {webhook: $RECEIVER/signed, secret: signing-key, agents: [alerts, unheard]}
  - {webhook: $RECEIVER/closed, events: [closed], agents: [alerts]}
  - {webhook: $RECEIVER/dead, agents: [unheard]}
  - {slack: slack-url, agents: [alerts]}

aws:
  email: oncall@example.com

policies:
  alerts: {poll: 1s, clocks: {ttl: {limit: 1s, then: [escalate: 1h, cancel]}}}
  watched: {poll: 1s}
  slow: {poll: 2m}
  support: {poll: 1s, clocks: {input-required: 4s}}
  starts: {clocks: {submitted: 2s}}
  logs-in: {clocks: {auth-required: 2s}}
  answers: {poll: 1s, clocks: {input-required: 6s}}
  works: {poll: 1s, clocks: {working: 4s}}
  moves: {poll: 1s, clocks: {idle: 6s}}
  warns: {clocks: {ttl: {limit: 1s, then: [escalate: 3s, cancel]}}}
  extends: {poll: 1s, clocks: {working: {limit: 2s, then: [renew: 8s, cancel]}}}
  tells: {poll: 1s, durable: true, clocks: {idle: {limit: 1s, then: [escalate]}}}
  rehearses: {poll: 1s, shadow: true, clocks: {ttl: 1s}}
  loses: {poll: 1s, lostAfter: 3s}
  gives-up: {giveUpAfter: 2s}
