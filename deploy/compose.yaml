# Put POSTGRES_PASSWORD=... in deploy/.env, with any of Helix's settings, such as HELIX_MODEL. Then:
#   docker compose -f deploy/compose.yaml up
# The web service's log has the link that creates the admin.
name: helix

x-helix: &helix
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  env_file: .env
  environment:
    HELIX_URL: ${HELIX_URL:-http://localhost:8000}
    HELIX_DATABASE_URL: postgres://helix:${POSTGRES_PASSWORD:?Set it, to letters and digits}@postgres/helix
    HELIX_INTERNAL_HOSTS: web:8000  # how other services of this file reach the API
    HELIX_REDIS_URL: redis://redis
  volumes:
    - home:/var/lib/helix  # mount your projects too, at the same paths in both services
  # Bubblewrap makes user namespaces and mounts a /proc, which Docker's defaults forbid. Without
  # these three, commands run unconfined within the container, and each one asks.
  security_opt:
    - seccomp=unconfined
    - systempaths=unconfined
    - apparmor=${APPARMOR_PROFILE:-unconfined}  # on Ubuntu 24.04 and later, see apparmor-helix
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *helix
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *helix
    command: [worker]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: helix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, helix]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # it carries only hints

volumes:
  home:
  database:
