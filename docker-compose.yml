# `make compose` makes the credentials, sets the variables below and starts this. See docs/compose.md.
name: hookwake

x-settings: &settings
  type: bind
  source: ${HOOKWAKE_HOME:-~/.hookwake}/compose
  target: /etc/hookwake
  read_only: true
  bind: {create_host_path: false}

x-container: &container
  image: hookwake-workers
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  labels:
    hookwake.home: ${HOOKWAKE_HOME:-}
    hookwake.zone: ${HOOKWAKE_ZONE_HASH:-} # a new value restarts the container, which reads TZ only at its start
  environment: &environment
    # While the broker is down its name goes to the outside DNS, where this one never resolves.
    HOOKWAKE_NATS_URL: nats://broker.invalid:4222
    TZ: /etc/hookwake/localtime
  healthcheck:
    test: [CMD, hookwake, compose, health]
    interval: 5s
    timeout: 15s
    retries: 3
    start_period: 1m
  logging:
    driver: json-file
    options: {max-size: 2m, max-file: "2"}

x-worker: &worker
  <<: *container
  depends_on: [broker]

x-build: &build
  context: .
  args:
    VERSION: ${HOOKWAKE_VERSION:-devel}
    GO_IMAGE: ${HOOKWAKE_GO_IMAGE:-golang:1.26-bookworm}
    ACTIONS_IMAGE: ${HOOKWAKE_ACTIONS_IMAGE:-debian:trixie-slim}

services:
  broker:
    <<: *container
    build: {<<: *build, target: workers}
    command: [serve, --only, broker, --listen, "0.0.0.0:4222"]
    networks: {default: {aliases: [broker.invalid]}}
    ports: ["127.0.0.1:${HOOKWAKE_PORT:-4222}:4222"]
    volumes: [*settings, "broker:/var/lib/hookwake"]

  contexts:
    <<: *worker
    command: [serve, --only, contexts]
    volumes: [*settings, "contexts:/var/lib/hookwake"]

  triage:
    <<: *worker
    command: [serve, --only, triage]
    volumes: [*settings, "triage:/var/lib/hookwake"]

  alerts:
    <<: *worker
    command: [serve, --only, alerts]
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: [*settings, "alerts:/var/lib/hookwake"]

  cleanup:
    <<: *worker
    command: [serve, --only, cleanup]
    volumes: [*settings, "cleanup:/var/lib/hookwake"]

  actions:
    <<: *worker
    profiles: [actions]
    image: hookwake-actions
    build: {<<: *build, target: actions}
    command: [serve, --only, actions]
    user: ${HOOKWAKE_USER:-65532:65532}
    init: true # reaps what git hooks leave behind
    environment:
      <<: *environment
      HOME: ${HOME:-/} # for projects that the config names with ~
    tmpfs: ["/tmp:exec,mode=1777"]
    volumes:
      - *settings
      - type: bind
        source: ${HOOKWAKE_HOME:-~/.hookwake}/actions
        target: /var/lib/hookwake/actions
        bind: {create_host_path: false}
      - type: bind
        source: ${HOOKWAKE_PROJECTS:-/no-projects-folder}
        target: ${HOOKWAKE_PROJECTS:-/no-projects-folder}
        bind: {create_host_path: false}

volumes:
  broker:
  contexts:
  triage:
  alerts:
  cleanup:
