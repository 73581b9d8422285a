# The gateway on PostgreSQL, for a TLS proxy on this host. Make each secret with 'openssl rand -hex 32'.
name: toolgate

services:
  gateway:
    build:
      context: ..
      dockerfile: deploy/Containerfile
      args:
        VERSION: ${VERSION:-}
    command: [serve, --addr, ":8750", --behind-tls-proxy, --url, "${PUBLIC_URL:?the address of your TLS proxy}"]
    environment:
      TOOLGATE_DB: postgres://toolgate@database/toolgate
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
      TOOLGATE_ADMIN_TOKEN: ${TOOLGATE_ADMIN_TOKEN:?}
      TOOLGATE_TRAIL_KEY: ${TOOLGATE_TRAIL_KEY:?}
      TOOLGATE_SECRET_KEY: ${TOOLGATE_SECRET_KEY:?}
    ports: ["127.0.0.1:8750:8750"]
    depends_on:
      database: {condition: service_healthy}
    volumes: ["gateway:/data"]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: toolgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    # Over TCP, because the server that first sets up the database answers only on its socket.
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, toolgate]
      interval: 5s
      retries: 24
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped

volumes:
  gateway:
  database:
