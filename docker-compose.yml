# Postgres, the service, and a worker that drives every GPU.
# Without a GPU: docker compose -f docker-compose.yml -f docker-compose.cpu.yml up
name: tsgd-sweep

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: sweep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-sweep}
      POSTGRES_DB: sweep
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    shm_size: 256mb
    healthcheck:
      # Over TCP: while it sets up a new database, it already answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sweep, --dbname, sweep]
      interval: 2s
      retries: 30
    restart: unless-stopped

  service:
    build: .
    command: [tsgd-sweep, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    environment:
      TSGD_SWEEP_HOME: /data
      TSGD_SWEEP_DATABASE_URL: postgresql://sweep:${POSTGRES_PASSWORD:-sweep}@postgres:5432/sweep
      # Unless you set a token, the service makes one in this file, where the worker reads it.
      TSGD_SWEEP_TOKEN: ${TSGD_SWEEP_TOKEN:-}
      TSGD_SWEEP_TOKEN_FILE: /secrets/token
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:8000:8000
    volumes:
      - service:/data
      - secrets:/secrets
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/api/health")
      interval: 5s
      start_period: 30s
    init: true
    restart: unless-stopped

  worker:
    build: .
    command: [tsgd-sweep, worker, --device, cuda]
    environment:
      TSGD_SWEEP_HOME: /data
      TSGD_SWEEP_URL: http://service:8000
      TSGD_SWEEP_TOKEN: ${TSGD_SWEEP_TOKEN:-}
      TSGD_SWEEP_TOKEN_FILE: /secrets/token
      TORCHINDUCTOR_CACHE_DIR: /data/compiled
    volumes:
      - worker:/data
      - secrets:/secrets:ro
    depends_on:
      service: { condition: service_healthy }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
    healthcheck:
      # Healthy while the service lists a worker of this host.
      test:
        - CMD
        - python
        - -c
        - >-
          import socket, tsgd_sweep;
          assert any(w.name.startswith(socket.gethostname()) for w in tsgd_sweep.Client().workers())
      interval: 30s
      start_period: 60s
    shm_size: 2gb
    init: true
    stop_grace_period: 15s
    restart: unless-stopped

networks:
  database: { internal: true }

volumes:
  postgres:
  service:
  worker:
  secrets:
