# PHOTOS=/data/photos OUTPUT=/data/out RUN_AS=$(id -u):$(id -g) \
#   docker compose -f deploy/compose.yaml run --build --rm job
#
# Whoever reaches a Dask scheduler can run code on it, so no port is published.
name: exudask

x-exudask: &exudask
  image: exudask
  pull_policy: never
  user: ${RUN_AS:?set RUN_AS to the UID:GID that owns OUTPUT}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  networks: [cluster]

x-data: &data
  - ${PHOTOS:?set PHOTOS to the folder of photographs}:/photos:ro
  - ${OUTPUT:?set OUTPUT to a folder for the store}:/output

services:
  scheduler:
    <<: *exudask
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [dask, scheduler, --dashboard-address, "127.0.0.1:8787"]
    restart: on-failure

  worker:
    <<: *exudask
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 2GB, --no-dashboard]
    volumes: *data
    depends_on: [scheduler]
    restart: on-failure
    deploy:
      replicas: ${WORKERS:-4}

  job:
    <<: *exudask
    command: [exudask, screen, /photos, -o, /output/store]
    environment:
      DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
    volumes: *data
    depends_on: [worker]

networks:
  cluster:
    internal: true
