version: "2"

run:
  build-tags: [analytics, browser, frameworks, guards, release]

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
        # A pkg matches every import path that starts with it.
        task-is-pure:
          files: ["**/internal/core/task/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/useby/useby/shared/api, github.com/useby/useby/shared/policy]
          deny:
            - {pkg: context, desc: &no-io the rules do no I/O}
            - {pkg: io, desc: *no-io}
            - {pkg: log, desc: *no-io}
            - {pkg: net, desc: *no-io}
            - {pkg: os, desc: *no-io}
            - {pkg: syscall, desc: *no-io}
            - {pkg: github.com/useby/useby/internal, desc: imports point towards the rules}
        core-imports-no-adapter:
          files: ["**/internal/{core,config}/**", "!$test"]
          deny: &adapters
            - {pkg: github.com/a2aproject, desc: &adapter "declare an interface here, and implement it in an adapter"}
            - {pkg: github.com/aws, desc: *adapter}
            - {pkg: github.com/useby/useby/internal/a2a, desc: *adapter}
            - {pkg: github.com/useby/useby/internal/analytics, desc: *adapter}
            - {pkg: github.com/useby/useby/internal/aws, desc: *adapter}
            - {pkg: github.com/useby/useby/internal/local, desc: *adapter}
        httpapi-imports-no-adapter:
          files: ["**/internal/httpapi/**", "!$test"]
          list-mode: lax
          allow: [github.com/useby/useby/internal/a2a/inbound]
          deny: *adapters
        aws-does-not-import-local:
          files: ["**/internal/aws/**", "!$test"]
          deny:
            - {pkg: github.com/useby/useby/internal/local, desc: &both-runtimes code for both runtimes belongs in internal/core}
        local-does-not-import-aws:
          files: ["**/internal/local/**", "!$test"]
          deny:
            - {pkg: github.com/useby/useby/internal/aws, desc: *both-runtimes}
        nothing-imports-cli:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/useby/useby/internal/cli, desc: "the commands use the other packages, never the reverse"}
        only-tests-import-test-support:
          files: [$all, "!$test", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/useby/useby/internal/testkit, desc: &test-support it is for tests only}
            - {pkg: github.com/useby/useby/shared/internal/exampleenv, desc: *test-support}
        shared-stands-alone:
          files: ["${config-path}/shared/**", "!**/shared/internal/exampleenv/**", "!$test"]
          list-mode: lax
          allow: [github.com/useby/useby/internal/input/retryafter]
          deny:
            - {pkg: github.com/useby/useby/internal, desc: users compile all that shared imports}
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
