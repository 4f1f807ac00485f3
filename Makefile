# Each target installs what it needs, into .tools/ and node_modules/.

CONFIG ?= useby.yaml
STACK ?= useby
BENCH ?= .

LOCAL_AWS := go node moto emulator
CDK := node_modules/.bin/cdk --no-notices --context "config=$(CONFIG)" --context "stackName=$(STACK)"
# `make lint` runs vet, so the tests need not.
GO_TEST := go test -count=1 -vet=off

export CDK_DISABLE_CLI_TELEMETRY := true
export CDK_DISABLE_VERSION_CHECK := true

.PHONY: help demo tools test-quick test test-tools test-analytics test-console test-frameworks test-senders test-guards test-release lint links compat synth deploy local-aws sam-invoke sam-api bench release

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Watch useby enforce deadlines on a sample agent; needs only Go. CONSOLE=1 serves the web console
	@scripts/install go
	@go run ./cmd/useby demo $(if $(filter-out 0,$(CONSOLE)),--console)

tools: ## Install the emulators, the linters and the CDK command
	@scripts/install $(LOCAL_AWS) js-agent typescript python-dev cfn-lint cdk linter biome ruff

test-quick: ## Run the tests that need only Go
	@scripts/install go
	@scripts/test quick $(TESTFLAGS)

# Go's test cache cannot see the programs and the stack that tests build, hence -count.
# The scenarios run alone, as the emulators need the cores to keep up with them.
test: ## Run every test, the AWS path included
	@$(MAKE) --no-print-directory -j 2 test-tools test-quick TESTFLAGS=-count=1
	scripts/test integration -count=1
	scripts/test scenarios -count=1

test-tools:
	@scripts/install $(LOCAL_AWS) js-agent typescript python-dev cfn-lint

test-analytics: ## Run the saved queries on Trino, and the report's page in Chromium
	@scripts/install $(LOCAL_AWS) trino chromium
	$(GO_TEST) -p 1 -timeout 20m -tags analytics -run '^TestAnalytics' ./internal/cli ./internal/analytics/report

test-console: ## Do each job of the web console in Chromium; TESTFLAGS='-shots DIR' keeps screenshots
	@scripts/install $(LOCAL_AWS) chromium axe
	$(GO_TEST) -timeout 20m -tags browser ./e2e/console $(TESTFLAGS)

test-frameworks: ## Run useby against agents on Mastra, Google's ADK, Strands and fasta2a
	@scripts/install go js-frameworks fasta2a
	$(GO_TEST) -tags frameworks ./internal/testkit/frameworks

test-senders: ## Run the transports and the proxy against real SDKs and clients
	@scripts/install $(LOCAL_AWS) js-frameworks typescript python-dev fasta2a
	$(GO_TEST) -tags frameworks ./e2e/senders

test-guards: ## Remove each safeguard in turn, and see the simulation catch it
	@scripts/install go
	$(GO_TEST) -timeout 60m -tags guards -run '^TestGuards' ./internal/testkit/simulation

test-release: ## Check goreleaser's configuration, and the archives it makes with a fake compiler
	@scripts/install go goreleaser
	.tools/goreleaser/bin/goreleaser check
	$(GO_TEST) -tags release ./scripts

compat: ## Refuse a change that would break users of the packages or the API
	scripts/compat

# golangci-lint includes every check of go vet.
lint: ## Lint the code and the tests, and check the types of the packages
	@scripts/install linter biome ruff typescript python-dev
	.tools/bin/golangci-lint run ./...
	cd bench/temporal && ../../.tools/bin/golangci-lint run ./...
	scripts/biome/node_modules/.bin/biome lint --error-on-warnings
	.tools/ruff/bin/ruff check --no-cache
	cd shared/typescript && node_modules/.bin/tsc --noEmit
	shared/typescript/node_modules/.bin/tsc --project internal/console
	cd shared/python && ../../.tools/python-dev/bin/mypy

links: ## Check the manual's links to files and headings, offline
	@scripts/install lychee
	.tools/lychee/bin/lychee --offline --include-fragments --no-progress README.md CONTRIBUTING.md 'docs/**/*.md'

# Synthesis needs no credentials, so the CDK command must not go looking for them.
synth: export AWS_EC2_METADATA_DISABLED := true
synth: ## Build the stack into cdk.out/, from CONFIG=FILE
	@scripts/install cdk
	$(CDK) synth --quiet --no-lookups

deploy: ## Deploy to your AWS account, from CONFIG=FILE, as STACK=NAME
	@scripts/install cdk
	$(CDK) deploy

# make passes SIGTERM on only to its own child, so that must be the program itself.
local-aws: ## Run the AWS path on this machine, from CONFIG=FILE
	@scripts/install $(LOCAL_AWS)
	@go build -o bin/local-aws ./internal/testkit/localaws/cmd/local-aws
	@exec bin/local-aws -config "$(CONFIG)"

sam-invoke: ## Run EVENT=events/NAME.json through SAM, on the synthesised template
	@scripts/sam invoke "$(CONFIG)" "$(STACK)" "$(EVENT)"

sam-api: ## Serve the API through SAM, on the synthesised template
	@scripts/sam api "$(CONFIG)" "$(STACK)"

bench: ## Measure useby beside the floor and Temporal; BENCH=PATTERN picks some
	@scripts/install $(LOCAL_AWS) temporal
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 4h ./bench

release: ## Build the archives for Linux, macOS and Windows into dist/, as VERSION=v1.2.0
	@scripts/release "$(VERSION)"
