version: "2"

run:
  build-tags: [analytics, frameworks, guards, release]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        rules-are-pure:
          files: ["**/internal/core/task/*.go", "!$test"]
          deny:
            - {pkg: context, desc: the rules do no I/O}
            - {pkg: os, desc: the rules do no I/O}
            - {pkg: net, desc: the rules do no I/O}
            - {pkg: github.com/useby/useby/internal, desc: imports point towards the rules}
        shared-stands-alone:
          files: ["**/shared/api/*.go", "**/shared/policy/*.go"]
          deny:
            - {pkg: github.com/useby/useby/internal, desc: users import shared}
        core-knows-no-sdk:
          files:
            - "**/internal/{core/task,core/ledger,core/sweep,core/control,httpapi,config}/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/aws, desc: only adapters import the AWS SDK}
            - {pkg: github.com/a2aproject, desc: only the agent adapter imports the A2A SDK}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.Sleep$', msg: wait on a condition or a context}
        - {pattern: '^testing\.(T|B|TB)\.Skip(f|Now)?$', msg: a test that cannot run must fail}
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules, cdk.out, .tools]

formatters:
  enable: [gofmt]
