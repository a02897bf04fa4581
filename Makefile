FUZZTIME ?= 2m

.PHONY: help build web demo test lint fuzz bench ci

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "%-6s %s\n", $$1, $$2}' Makefile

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

bench: ## run the headline benchmark; ORDERS sets its size
	go run ./cmd/tarnbench headline -orders $(or $(ORDERS),1000000)

ci: ## install what every test needs, then lint and test
	.ci/run
