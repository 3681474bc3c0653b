# `docker compose up cpu`, or `docker compose up gpu` with NVIDIA's container toolkit. See docs/docker.md.
services:
  cpu: &raysphere
    profiles: [cpu]
    build: .
    image: raysphere
    environment:
      RAYSPHERE_API_KEY: ${RAYSPHERE_API_KEY:?choose a key for the daemon}
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["data:/data", "cache:/cache"]
    restart: unless-stopped
    stop_grace_period: 1m

  gpu:
    <<: *raysphere
    profiles: [gpu]
    command: [serve, --device, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

volumes:
  data:
  cache:
