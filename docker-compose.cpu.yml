# For a machine without a GPU, where one CPU worker serves every workload:
#   docker compose -f docker-compose.yml -f docker-compose.cpu.yml up
services:
  worker:
    command: [tsgd-sweep, worker, --device, cpu]
    deploy: !reset {}

  svm-worker:
    # Compose does not start a service whose profile nobody has asked for.
    profiles: [unused]
