# For a machine without a GPU:
#   docker compose -f docker-compose.yml -f docker-compose.cpu.yml up
services:
  worker:
    command: [tsgd-sweep, worker, --device, cpu]
    deploy: !reset {}
