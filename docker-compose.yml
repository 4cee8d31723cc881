# Postgres, the service, a worker that drives every GPU, and a CPU worker for SVM sweeps.
# Without a GPU: docker compose -f docker-compose.yml -f docker-compose.cpu.yml up
name: tsgd-sweep

x-image: &image
  build:
    context: .
    args:
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  # Every `up` builds, so it runs the code that is checked out. Unchanged steps come from the cache.
  pull_policy: build
  init: true
  restart: unless-stopped

x-worker: &worker
  <<: *image
  environment:
    TSGD_SWEEP_HOME: /data
    TSGD_SWEEP_URL: http://service:8000
    TSGD_SWEEP_TOKEN: ${TSGD_SWEEP_TOKEN:-}
    TSGD_SWEEP_TOKEN_FILE: /secrets/token
    TORCHINDUCTOR_CACHE_DIR: /data/compiled
    TORCH_HOME: /data/torch
  depends_on:
    service: { condition: service_healthy }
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
  stop_grace_period: 15s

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
      # Healthy once the service's login works. The image applies POSTGRES_PASSWORD only to a new
      # database, so after a failed login this sets it through the local socket, which needs none.
      test:
        - CMD-SHELL
        - >-
          PGPASSWORD="$$POSTGRES_PASSWORD" psql --host postgres --username sweep --command 'SELECT 1'
          || { echo "ALTER USER sweep PASSWORD :'new'"
          | psql --username sweep --set new="$$POSTGRES_PASSWORD"; exit 1; }
      interval: 2s
      retries: 30
    restart: unless-stopped

  service:
    <<: *image
    command: [tsgd-sweep, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    environment:
      TSGD_SWEEP_HOME: /data
      # The password stays out of the URL, where some of its characters would need escaping.
      TSGD_SWEEP_DATABASE_URL: postgresql://sweep@postgres:5432/sweep
      PGPASSWORD: ${POSTGRES_PASSWORD:-sweep}
      # Unless you set a token, the service makes one in this file, where the workers read it.
      TSGD_SWEEP_TOKEN: ${TSGD_SWEEP_TOKEN:-}
      TSGD_SWEEP_TOKEN_FILE: /secrets/token
      # An empty value leaves a setting at its default.
      TSGD_SWEEP_MIRROR: ${TSGD_SWEEP_MIRROR:-}
      TSGD_SWEEP_LEASE_SECONDS: ${TSGD_SWEEP_LEASE_SECONDS:-}
      TSGD_SWEEP_CHECKPOINT_SECONDS: ${TSGD_SWEEP_CHECKPOINT_SECONDS:-}
      TSGD_SWEEP_HANG_SECONDS: ${TSGD_SWEEP_HANG_SECONDS:-}
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:8000:8000
    volumes:
      - service:/data
      - secrets:/secrets
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      # The empty ProxyHandler ignores the proxy that Docker may have set in the container.
      test:
        - CMD
        - python
        - -c
        - >-
          from urllib.request import ProxyHandler, build_opener;
          build_opener(ProxyHandler({})).open("http://127.0.0.1:8000/api/health")
      interval: 5s
      start_period: 30s

  worker:
    <<: *worker
    command: tsgd-sweep worker --device cuda --skip-workload liblinear --skip-workload libsvm
    volumes:
      - worker:/data
      - secrets:/secrets:ro
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

  svm-worker:
    <<: *worker
    command: tsgd-sweep worker --device cpu --workload liblinear --workload libsvm
    volumes:
      - svm-worker:/data
      - secrets:/secrets:ro

networks:
  database: { internal: true }

volumes:
  postgres:
  service:
  worker:
  svm-worker:
  secrets:
