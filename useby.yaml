# `useby check` says what this file means. docs/reference/configuration.md has every key.

agents:                               # the only agents that useby will call
  quotes:
    url: https://quotes.example.com   # its agent card is found from here
    policy: fresh                     # built in: cancel 90s after creation

# The policies default, fresh and durable are built in. Add your own:
#
# policies:
#   support:
#     clocks:
#       input-required: {limit: 4h, then: [escalate: 1h, cancel]}
#       idle: {limit: 30m, then: [escalate]}

# Send escalations somewhere that people will see them:
#
# notify:
#   - webhook: https://ops.example.com/useby
#     secret: ops-signing-key         # the name of a secret, never its value
