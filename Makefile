FUZZTIME ?= 2m
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo "v0.0.0-$$(git describe --always --dirty)")
DIST ?= dist
ARCHIVE = tarn-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: help build web demo test lint fuzz bench release ci

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "%-8s %s\n", $$1, $$2}' Makefile

build: ## build bin/tarn
	go build -o bin/tarn ./cmd/tarn

web: build ## regenerate the web UI's types and its committed build; needs Node 22.19 or later
	cd web && npm ci && npm run types && npm run build
	go build -o bin/tarn ./cmd/tarn

demo: ## run the demo in a new folder
	go run ./cmd/tarn demo

test: ## run the tests; those that need another program or public data skip without it
	go test -timeout 30m $(TESTFLAGS) ./...

lint: ## run go vet and golangci-lint
	go vet ./...
	golangci-lint run

fuzz: ## run each fuzz target for FUZZTIME
	@grep -rHoE --include='*_test.go' '^func Fuzz\w+' internal | sed -E 's|/[^/]*:func | |' | while read -r package target; do \
		go test "./$$package" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || exit 1; \
	done

bench: ## run the headline benchmark at 1, 10 and 100 million orders, or at ORDERS
	go run ./cmd/tarnbench headline $(if $(ORDERS),-orders $(ORDERS))

release: ## build dist/tarn-VERSION-OS-ARCH.tar.gz, with the manual, completions and a checksum
	rm -rf $(DIST)/$(ARCHIVE)
	mkdir -p $(DIST)/$(ARCHIVE)/completions
	go build -trimpath -ldflags '-s -w -X github.com/tarndata/tarn/internal/cli.release=$(VERSION)' -o $(DIST)/$(ARCHIVE)/tarn ./cmd/tarn
	for shell in bash zsh fish; do $(DIST)/$(ARCHIVE)/tarn completion $$shell >$(DIST)/$(ARCHIVE)/completions/tarn.$$shell || exit 1; done
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs $(DIST)/$(ARCHIVE)/
	cd $(DIST) && tar --owner=0 --group=0 -czf $(ARCHIVE).tar.gz $(ARCHIVE) && rm -r $(ARCHIVE) && sha256sum *.tar.gz >SHA256SUMS

ci: ## install what every test needs, then lint and test
	.ci/run
