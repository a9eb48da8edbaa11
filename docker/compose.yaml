# docs/deployment.md explains this file. It takes its secrets from docker/.env.
name: graphkb

x-graphkb: &graphkb
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  shm_size: 2gb # training's loaders pass batches through it, and Docker's own size is 64 MB
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  group_add: ["${GRAPHKB_MEDIA_GROUP:-10001}"]
  depends_on:
    neo4j:
      condition: service_healthy
  environment: &environment
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_USERNAME: neo4j
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it in docker/.env}
  volumes:
    - home:/var/lib/graphkb
    - cache:/var/cache/graphkb
    - type: bind
      source: ${GRAPHKB_MEDIA_ROOT:?set it in docker/.env to the folder of videos}
      target: /media
      read_only: true
      bind:
        create_host_path: false

x-worker: &worker
  <<: *graphkb
  command: [worker]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, graphkb, jobs, --status, running]
    interval: 60s
    timeout: 30s
    start_period: 30s

services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in docker/.env}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0
      NEO4J_db_transaction_timeout: 120s
      NEO4J_db_memory_transaction_max: 512m
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_db_checkpoint_interval_time: 1m
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 2g
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - store:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 10s
      timeout: 5s
      retries: 6
      start_period: 120s

  api:
    <<: *graphkb
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      GRAPHKB_TOKEN: ${GRAPHKB_TOKEN:?set it in docker/.env}
      GRAPHKB_MEDIA_ROOT: /media
      GRAPHKB_NO_WORKER: "1"
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker: *worker

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  store:
  home:
  cache:
