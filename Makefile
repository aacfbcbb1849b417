GO      ?= go
PREFIX  ?= /usr/local
VERSION ?= 0.1.0
COMMIT  := $(shell git rev-parse --short=12 HEAD 2>/dev/null)$(shell git diff --quiet HEAD 2>/dev/null || test ! -e .git || echo -modified)
BUILD   := CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)'

# Development tools are built once into TOOLS, at these versions.
TOOLS    ?= $(CURDIR)/.tools
GOLANGCI := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint

.PHONY: build demo test test-peers lint docs clean

build:
	$(BUILD) -o bin/ibtally ./cmd/ibtally

# The demo fabric has faults, so status 1 is the right outcome.
demo: build
	bin/ibtally --fabric demo health || test $$? -eq 1

test:
	$(GO) test ./...

test-peers:
	$(GO) test -tags peers -count=1 -timeout 15m -run Peer ./...

lint: $(GOLANGCI)
	$(GO) vet -tags peers ./...
	$(GOLANGCI) run ./...
	luacheck --quiet .

$(GOLANGCI):
	GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

clean:
	rm -rf bin dist
