PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
ENVOY_VERSION := 1.40.2
LDFLAGS := -s -w -X github.com/geoproc/geoproc/internal/version.Version=$(VERSION)

# Property tests draw the same cases on every run, unless told otherwise.
export RAPID_SEED ?= 1

.DEFAULT_GOAL := help
.PHONY: help build demo test test-slow fuzz lint clean

help: ## Show this list
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: bin/envoy ## Put geoproc, geoctl and Envoy in bin/
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

demo: build ## Take the tour: a real Envoy, no Redis, no network
	@bin/geoctl demo

test: bin/envoy ## Run the unit and black-box tests, with the race detector
	@scripts/need.sh redis-server gcc
	go test -race ./...

test-slow: test-mesh test-in-envoy test-image test-cluster test-waypoint test-dataplane ## Run the suites that .ci/run has no time for

fuzz: ## Run each fuzz target for FUZZTIME (5m)
	scripts/fuzz.sh $(or $(FUZZTIME),5m)

lint: ## Run go vet and golangci-lint
	go vet ./...
	tools=$$(scripts/get-tool.sh lint) && $$tools/golangci-lint run && \
		for module in test/internal/sdk/googlemaps tools/image; do (cd $$module && $$tools/golangci-lint run) || exit; done

clean: ## Remove bin/ and dist/
	rm -rf bin dist

bin/envoy:
	scripts/get-envoy.sh $(ENVOY_VERSION) $@

# Each suite that needs more programs says so beside its tests.
include $(wildcard test/*/suite.mk client/python/suite.mk)
