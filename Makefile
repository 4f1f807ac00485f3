# Each target installs what it needs, into .tools/ and node_modules/.

CONFIG ?= useby.yaml
STACK ?= useby
BENCH ?= .

RIG := go node moto emulator
CDK := node_modules/.bin/cdk --no-notices --context "config=$(CONFIG)" --context "stackName=$(STACK)"

export CDK_DISABLE_CLI_TELEMETRY := true
export CDK_DISABLE_VERSION_CHECK := true

.PHONY: help demo tools test-quick test test-analytics test-frameworks test-guards test-release lint compat synth deploy local-aws sam-invoke sam-api bench release

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Watch useby enforce deadlines on a sample agent; needs only Go
	@scripts/install go
	@go run ./cmd/useby demo

tools: ## Install the emulators, the linters and the CDK command
	@scripts/install $(RIG) js-agent examples cfn-lint cdk linter biome ruff

test-quick: ## Run the tests that need only Go
	@scripts/install go
	@scripts/test-quick

# Go's test cache cannot see the functions and the stack that the rig builds, hence -count.
# The scenarios run alone, as the emulators need the cores to keep up with them.
test: ## Run every test, the AWS path included
	@scripts/install $(RIG) js-agent examples cfn-lint
	go test -count=1 -p 2 -timeout 30m $$(go list ./... | grep -v '/e2e$$')
	go test -count=1 -timeout 30m ./e2e

test-analytics: ## Run the saved queries on Trino, and the report's page in Chromium
	@scripts/install $(RIG) trino chromium
	go test -count=1 -p 1 -timeout 20m -tags analytics -run '^TestAnalytics' ./internal/cli ./internal/analytics/report

test-frameworks: ## Run useby against agents on Mastra, Google's ADK, Strands and fasta2a
	@scripts/install go js-frameworks fasta2a
	go test -count=1 -tags frameworks ./internal/testkit/frameworks

test-guards: ## Remove each safeguard in turn, and see the simulation catch it
	@scripts/install go
	go test -count=1 -timeout 20m -tags guards -run '^TestGuards' ./internal/testkit/simulation

test-release: ## Check goreleaser's configuration, and the archives it makes with a fake compiler
	@scripts/install go goreleaser
	.tools/goreleaser/bin/goreleaser check
	go test -count=1 -tags release ./scripts

compat: ## Refuse a change that would break users of the Go packages or the API
	@scripts/install apidiff oasdiff
	scripts/compat

lint: ## Check the code and the tests
	@scripts/install linter biome ruff
	.tools/bin/golangci-lint run ./...
	go vet -tags analytics,frameworks,guards,release ./...
	cd bench/temporal && ../../.tools/bin/golangci-lint run ./... && go vet ./...
	scripts/biome/node_modules/.bin/biome lint --error-on-warnings
	.tools/ruff/bin/ruff check --no-cache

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
	@scripts/install $(RIG)
	@go build -o bin/local-aws ./internal/testkit/localaws/cmd/local-aws
	@exec bin/local-aws -config "$(CONFIG)"

sam-invoke: ## Run EVENT=events/NAME.json through SAM, on the synthesised template
	@scripts/sam invoke "$(CONFIG)" "$(STACK)" "$(EVENT)"

sam-api: ## Serve the API through SAM, on the synthesised template
	@scripts/sam api "$(CONFIG)" "$(STACK)"

bench: ## Measure useby beside the floor and Temporal; BENCH=PATTERN picks some
	@scripts/install $(RIG) temporal
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./bench

release: ## Build the archives for Linux, macOS and Windows into dist/, as VERSION=v1.2.0
	@scripts/release "$(VERSION)"
