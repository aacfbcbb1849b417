GO      ?= go
PREFIX  ?= /usr/local
VERSION ?= 0.2.0
COMMIT  := $(shell git rev-parse --short=12 HEAD 2>/dev/null)$(shell test ! -e .git || git diff --quiet HEAD 2>/dev/null || echo -modified)
BUILD   := $(GO) build -ldflags '-s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)'
# `make lint` runs go vet, so the tests need not run it again.
TEST    := $(GO) test -vet=off
FUZZTIME ?= 3m
ARCHES  ?= amd64 arm64 ppc64le
RACED   := ./engine/... ./hw/... ./bindings/...

# The binary, the tests and the linters all compile alike, so that each package is compiled once.
export CGO_ENABLED := 0
export GOFLAGS     := $(shell $(GO) env GOFLAGS) -trimpath

# Development tools are installed once into TOOLS, at these versions.
TOOLS    ?= $(CURDIR)/.tools
GOLANGCI := $(TOOLS)/golangci-lint-2.12.2/bin/golangci-lint
NFPM     := $(TOOLS)/nfpm-v2.48.0/nfpm
LUALS    := $(TOOLS)/lua-language-server-3.17.1/bin/lua-language-server

# The Lua files of this commit are exempt from the type checker until they are moved or rewritten.
UNTYPED := 458649f

.PHONY: build demo test test-long test-race test-peers test-samples precompile fuzz bench lint lua-types docs install dist clean

build:
	$(BUILD) -o bin/ibtally ./cmd/ibtally

# The demo fabric has faults, so status 1 is the right outcome.
demo: build
	bin/ibtally --fabric demo health || test $$? -eq 1

# The limit is there to end a hang. It is far above what a busy machine needs.
test:
	$(TEST) -timeout 30m -skip ^TestLong ./...

test-long:
	$(TEST) -timeout 30m -run ^TestLong ./cmd/ibtally

test-race:
	CGO_ENABLED=1 $(TEST) -race -timeout 30m $(RACED)

test-peers:
	$(TEST) -tags peers -count=1 -timeout 15m -run Peer ./...

test-samples:
	$(TEST) -tags peers -count=1 -run TestSamples ./...

# Fills Go's cache for test-peers, dist and test-race.
precompile:
	set -e; for arch in $(ARCHES); do GOARCH=$$arch $(GO) build ./...; done
	CGO_ENABLED=1 $(GO) build -race $(RACED)

# Shrinking is kept short: by default it takes most of the time of a target whose seeds are whole files.
fuzz:
	set -e; grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' bindings cmd engine hw | while IFS=': ' read -r file _ name; do \
		$(GO) test "./$${file%/*}" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x; \
	done

bench:
	$(GO) test -tags peers -p 1 -run '^$$' -bench . -benchtime 1x -timeout 120m ./cmd/... ./hw/...

lint: $(GOLANGCI)
	$(GO) vet -tags peers ./...
	$(GOLANGCI) run ./...
	luacheck --quiet .

lua-types: $(LUALS)
	.ci/check-lua-types $(LUALS) $(UNTYPED)

# Writes the generated pages again, and adds what is new to the listing of the public surface.
docs:
	$(GO) test ./cmd/ibtally -count=1 -run 'TestGeneratedDocs|TestPublicSurface' -update

install: build
	GO='$(GO)' .ci/stage bin/ibtally '$(DESTDIR)$(PREFIX)' '$(PREFIX)'

dist: build $(NFPM)
	rm -rf dist
	set -e; for arch in $(ARCHES); do \
		name=ibtally-$(VERSION)-linux-$$arch; \
		GOARCH=$$arch $(BUILD) -o dist/work/ibtally ./cmd/ibtally; \
		GO='$(GO)' .ci/stage dist/work/ibtally dist/work/$$name /usr/local; \
		tar -C dist/work --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
		GO='$(GO)' .ci/stage dist/work/ibtally dist/work/usr /usr; \
		for packager in deb rpm; do \
			ARCH=$$arch VERSION=$(VERSION) $(NFPM) package --config .ci/nfpm.yaml --packager $$packager --target dist; \
		done; \
		rm -rf dist/work; \
	done
	cd dist && sha256sum ibtally* >SHA256SUMS

$(GOLANGCI):
	micromamba create --quiet --yes --prefix $(dir $(@D)) --channel conda-forge golangci-lint=2.12.2

$(NFPM):
	GOBIN=$(@D) $(GO) install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

$(LUALS):
	micromamba create --quiet --yes --prefix $(dir $(@D)) --channel conda-forge lua-language-server=3.17.1

clean:
	rm -rf bin dist
