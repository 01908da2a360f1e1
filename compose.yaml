# Untested: this file has not been run by a container engine.
# POSTGRES_PASSWORD=... MILLRACE_SECRET=... docker compose up
services:
  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical, -c, max_slot_wal_keep_size=10GB]
    environment:
      POSTGRES_DB: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a password of letters and digits}
    volumes: [postgres:/var/lib/postgresql]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 30

  millrace:
    build: .
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      DATABASE_URL: postgresql://postgres:${POSTGRES_PASSWORD}@postgres:5432/app?sslmode=disable
      MILLRACE_SECRET: ${MILLRACE_SECRET:?set a long random secret}
    volumes: [millrace:/var/lib/millrace]
    ports: ["127.0.0.1:3000:3000"]
    stop_grace_period: 40s
    restart: unless-stopped

volumes:
  postgres:
  millrace:
