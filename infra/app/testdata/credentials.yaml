agents:
  quotes:
    url: https://quotes.example.com
    auth: {type: bearer, secret: prod/agents#quotes}
  billing:
    url: https://billing.example.com
    auth: {type: api-key, secret: prod/agents#billing}
  analyst:
    url: https://bedrock-agentcore.eu-west-2.amazonaws.com/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-2%3A111122223333%3Aruntime%2Fanalyst-a1B2c3D4e5/invocations/
    auth: {type: sigv4, service: bedrock-agentcore, region: eu-west-2}
  auditor:                            # its role needs the access, not the sweeper
    url: https://bedrock-agentcore.eu-west-2.amazonaws.com/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-2%3A444455556666%3Aruntime%2Fauditor-a1B2c3D4e5/invocations/
    auth: {type: sigv4, service: bedrock-agentcore, region: eu-west-2, roleArn: "arn:aws:iam::444455556666:role/useby"}
  unknown:                            # its address names no runtime
    url: https://unknown.example.com
    auth: {type: sigv4, service: bedrock-agentcore, region: eu-west-2}

notify:
  - slack: prod/slack#ops
  - slack: prod/slack#dev
