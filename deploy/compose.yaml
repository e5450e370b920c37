# CROSSCAM_TOKEN=... REDIS_PASSWORD=... LOBBY_PASSWORD=... docker compose up
services:
  crosscam:
    build: {context: .., dockerfile: deploy/Dockerfile}
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    shm_size: 512m
    ports: ["127.0.0.1:8000:8000"]
    environment:
      CROSSCAM_TOKEN: ${CROSSCAM_TOKEN:?}
      CROSSCAM_REDIS_URL: redis://redis:6379
      CROSSCAM_REDIS_PASSWORD: ${REDIS_PASSWORD:?}
      LOBBY_PASSWORD: ${LOBBY_PASSWORD:-}
    volumes: ["./site:/etc/crosscam:ro"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8000/readyz"]
      start_period: 60s
    depends_on:
      redis: {condition: service_healthy}
  redis:
    image: redis:8.2
    restart: unless-stopped
    command: [--save, "", --appendonly, "yes", --appendfsync, always, --maxmemory, 4gb, --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
volumes:
  redis:
