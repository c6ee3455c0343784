GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
ACTIONLINT_VERSION := v1.7.12
ACTIONLINT := bin/actionlint-$(ACTIONLINT_VERSION)
BROWSER_TESTS := internal/e2e/browser

# The end-to-end tests run this binary instead of each building their own.
test lab lab-all live live-host bench soak sweep: export K3YARD_BIN := $(CURDIR)/bin/k3yard

.PHONY: run build generate test test-tools lint lab lab-all live live-host bench soak sweep fuzz release install-check screenshots clean

run: build ## Start the dashboard with the sandbox account; ARGS adds flags
	bin/k3yard serve --sandbox $(ARGS)

# Without gRPC's debug page the linker can drop unused methods: see docs/performance.md.
build: ## Build bin/k3yard
	go build -tags grpcnotrace -o bin/k3yard ./cmd/k3yard

generate: ## Turn the .templ files into Go, and write the key tables of docs/spec.md
	go tool templ generate
	go generate ./internal/specdoc

# make lint has go vet, so the tests do without its second, smaller run.
test: build test-tools ## Run the unit, sandbox and browser tests
	go test -vet=off -count=1 $$(go list ./... | grep -v /internal/e2e/)
	go test -vet=off -count=1 -timeout 20m -p 2 ./internal/e2e/...

test-tools: $(BROWSER_TESTS)/node_modules
	@.ci/test-tools

$(BROWSER_TESTS)/node_modules: $(BROWSER_TESTS)/package-lock.json
	@.ci/test-tools
	cd $(BROWSER_TESTS) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

lint: $(GOLANGCI_LINT) $(ACTIONLINT) ## Check types, style, imports, generated code and the workflows
	go vet -tags lab,live,bench,soak,sweep ./...
	$(GOLANGCI_LINT) run ./...
	go tool templ generate -check
	$(ACTIONLINT)

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

$(ACTIONLINT):
	GOBIN=$(CURDIR)/bin go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
	mv bin/actionlint $@

lab: build ## Build a cluster on real machines in namespaces (Debian, as root)
	internal/lab/setup.sh
	go test -tags lab -vet=off -count=1 -timeout 20m -skip '^TestFurther' ./internal/lab/...

lab-all: build ## The lab with its further scenarios: reboots, other restores, lost quorum
	internal/lab/setup.sh
	go test -tags lab -vet=off -count=1 -timeout 40m ./internal/lab/...

live: build ## Build a cluster on real Hetzner; needs K3YARD_LIVE_TOKEN and costs money
	go test -tags live -count=1 -timeout 35m -v -run OnHetzner ./internal/e2e/live

live-host: build ## Install real k3s on the host that K3YARD_LIVE_HOST names, and remove it again
	go test -tags live -count=1 -timeout 35m -v -run OnAHost ./internal/e2e/live

bench: build ## Measure the figures of docs/performance.md; ONLY=create,idle picks parts, and KEEP=folder keeps the fleets
	go run -tags bench ./internal/e2e/bench -only '$(ONLY)' -keep '$(KEEP)' -clusters $(or $(CLUSTERS),100)

sweep: build ## Kill k3yard around every side effect, and run it on an unreliable cloud; SEED chooses the mishaps
	go test -tags sweep -count=1 -timeout 60m -v -run '^TestSweep' ./internal/e2e/sandboxed -sweep.seed $(or $(SEED),1)

soak: build ## Create and delete 200 clusters, and check that nothing piles up
	go test -tags soak -count=1 -timeout 45m -v -run Soak ./internal/e2e/hygiene

fuzz: ## Run each fuzz target for FUZZTIME, 30s by default; FUZZ=Taint picks some
	.ci/fuzz

release: ## Build archives for Linux and macOS in dist; VERSION names the release
	.ci/release dist

install-check: ## Use the last commit as installed by go install, an archive and the image (Linux, root, buildah)
	.ci/install-check

screenshots: build test-tools ## Save a picture of every page in .cache/screenshots
	mkdir -p .cache/screenshots
	K3YARD_BIN=$(CURDIR)/bin/k3yard K3YARD_SCREENSHOTS=$(CURDIR)/.cache/screenshots go test -vet=off -count=1 ./$(BROWSER_TESTS)

clean: ## Remove what was built; the data folder stays
	rm -rf bin dist .cache $(BROWSER_TESTS)/node_modules
