ARG GO_IMAGE=golang:1.26-bookworm
ARG ACTIONS_IMAGE=debian:trixie-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -o /out/hookwake \
    -ldflags "-s -w -X github.com/hookwake/hookwake/cmd/internal/version.release=$VERSION" ./cmd/hookwake \
 && mkdir -p -m 700 /out/lib/hookwake \
 && ln -s /etc/hookwake/config.toml /etc/hookwake/host-id /out/lib/hookwake

# Auto-actions need git and a shell, and run as whoever owns the repositories. So their home is made at the start.
FROM ${ACTIONS_IMAGE} AS actions
RUN command -v git || { apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*; }
COPY --from=build /out/hookwake /usr/local/bin/
ENV HOOKWAKE_HOME=/tmp/hookwake GIT_CONFIG_GLOBAL=/etc/hookwake/git/config
USER 65532:65532
ENTRYPOINT ["sh", "-c", "mkdir -p $HOOKWAKE_HOME && ln -sf /etc/hookwake/config.toml /etc/hookwake/host-id /var/lib/hookwake/actions $HOOKWAKE_HOME && exec hookwake \"$@\"", "sh"]

FROM scratch AS workers
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hookwake /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/lib /var/lib
ENV HOOKWAKE_HOME=/var/lib/hookwake PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["hookwake"]
