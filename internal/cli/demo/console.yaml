# The configuration of `useby demo --console`. The demo fills in the URL of each sample agent.
# Retention is short, so that the store stops growing after an hour.
agents:
  quotes: {url: "${quotes}", policy: live-price}
  helpdesk: {url: "${helpdesk}", policy: support}
  research: {url: "${research}", policy: deep-work}
  planner: {url: "${planner}", policy: day-plan}
policies:
  live-price:
    poll: 3s
    retention: 1h
    clocks:
      ttl: 2m
  support:
    poll: 5s
    retention: 1h
    clocks:
      ttl: {limit: 4h, then: [escalate: 8m, cancel]}
      input-required: {limit: 3m, then: [escalate: 5m, cancel]}
  deep-work:
    poll: 5s
    retention: 1h
    clocks:
      working: {limit: 6m, then: [renew: 3m, renew: 3m, cancel]}
      idle: 4m
  day-plan:
    poll: 5s
    retention: 1h
    clocks:
      ttl: 20m
  project:
    durable: true
    poll: 5s
    retention: 1h
    clocks:
      ttl: {limit: 8h, then: [escalate]}
