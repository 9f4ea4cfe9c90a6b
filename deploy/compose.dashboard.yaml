# Add `-f deploy/compose.dashboard.yaml` for the dashboard, at http://127.0.0.1:8787 on this host.
services:
  scheduler:
    command: [dask, scheduler, --dashboard-address, ":8787"]
    ports: ["127.0.0.1:8787:8787"]
    networks: [cluster, dashboard]

networks:
  dashboard:
