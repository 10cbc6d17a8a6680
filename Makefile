PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
TARGETS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
PROGRAMS = ./cmd/hookwake ./cmd/hookwake-hook
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/hookwake/hookwake/cmd/internal/version.release=$(VERSION)'

.PHONY: build install compose demo test test-short bench dist

build:
	$(BUILD) -o bin/ $(PROGRAMS)

# Each binary is replaced by an atomic rename, because hooks may be running the old one.
install: build
	mkdir -p "$(PREFIX)/bin"
	for program in hookwake hookwake-hook; do \
		cp bin/$$program "$(PREFIX)/bin/.$$program.new" && mv -f "$(PREFIX)/bin/.$$program.new" "$(PREFIX)/bin/$$program" || exit; \
	done
	@command -v hookwake >/dev/null || echo 'Add $(PREFIX)/bin to your PATH.'
	@echo 'Next: `hookwake install` adds the hooks to your coding agents.'

# PROJECTS=/path runs auto-actions in a container too, and PORT=N moves the broker's port. Both are read only from
# the make command line, because PORT is often set in the environment for another purpose.
flag_if_given = $(if $(findstring command line,$(origin $1)),$2 "$($1)")
compose: install
	"$(PREFIX)/bin/hookwake" compose up $(call flag_if_given,PROJECTS,--projects) $(call flag_if_given,PORT,--port)

demo: build
	go run ./cmd/internal/demo bin

test:
	go test -timeout 40m $(TESTFLAGS) ./...

test-short:
	go test -short $(TESTFLAGS) ./...

bench: build
	go run ./cmd/internal/bench -bin bin $(BENCHFLAGS)

# Each archive is also a plugin directory. Claude Code caches a plugin by its version, or without one by its commit.
dist:
	for target in $(TARGETS); do \
		name=hookwake-$(VERSION)-$$target && rm -rf dist/$$name && mkdir -p dist/$$name/hooks && \
		GOOS=$${target%-*} GOARCH=$${target#*-} $(BUILD) -o dist/$$name/bin/ $(PROGRAMS) && \
		cp -R .claude-plugin .mcp.json README.md CHANGELOG.md LICENSE docs dist/$$name && cp hooks/hooks.json hooks/register.js dist/$$name/hooks && \
		awk '{ print } /^  "name":/ { print "  \"version\": \"$(VERSION:v%=%)\"," }' .claude-plugin/plugin.json >dist/$$name/.claude-plugin/plugin.json && \
		tar -czf dist/$$name.tar.gz -C dist $$name && rm -r dist/$$name || exit; \
	done
