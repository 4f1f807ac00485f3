agents:
  quotes:
    url: https://quotes.example.com
    push: true
  helpdesk:
    url: https://helpdesk.example.com
    timeout: 2m                       # the longest allowed
    auth: {type: bearer, secret: helpdesk-token}
  billing:
    url: https://billing.example.com
    auth: {type: bearer, secret: helpdesk-token}
  renders:
    url: https://renders.example.com
    auth: {type: sigv4, service: execute-api, region: eu-west-2, roleArn: "arn:aws:iam::111122223333:role/renders"}

notify:
  - webhook: https://ops.example.com/useby
    secret: ops-signing-key           # not the sweeper's to read
  - slack: slack-url
    events: [escalated, closed]
    agents: [helpdesk]

aws:
  email: oncall@example.com
  jwt: {issuer: https://id.example.com, audience: [useby]}
  vpc:
    id: vpc-0a1b2c3d4e5f60718
    subnets: [subnet-0c2d3e4f5a6b70819, subnet-0d3e4f5a6b7c80920]
    securityGroups: [sg-0e3f4a5b6c7d80921]
