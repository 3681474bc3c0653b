# `docker compose up cpu`, or `docker compose up gpu` with NVIDIA's container toolkit. See docs/docker.md.
services:
  cpu: &raysphere
    profiles: [cpu]
    build: .
    image: raysphere
    # A variable without a value is passed on from your environment or from .env, if it is set there.
    environment: &settings
      RAYSPHERE_API_KEY: ${RAYSPHERE_API_KEY:?choose a key for the daemon}
      RAYSPHERE_DEVICE:
      RAYSPHERE_DEMO:
      RAYSPHERE_THREADS:
      RAYSPHERE_READ_KEY:
      RAYSPHERE_READ_KEY_FILE:
      RAYSPHERE_CORS_ORIGIN:
      RAYSPHERE_TLS_CERT:
      RAYSPHERE_TLS_KEY:
      RAYSPHERE_MAX_BODY:
      RAYSPHERE_MAX_IN_FLIGHT:
      RAYSPHERE_MAX_SPHERES:
      RAYSPHERE_MAX_HITS:
      RAYSPHERE_MAX_PROBES:
      RAYSPHERE_MAX_WRAPS:
      RAYSPHERE_MAX_QUEUE:
      RAYSPHERE_MAX_CONNECTIONS:
      RAYSPHERE_MAX_DEVICE_MEMORY:
      RAYSPHERE_IDLE_TIMEOUT:
      RAYSPHERE_REQUEST_TIMEOUT:
      RAYSPHERE_QUERY_TIMEOUT:
      RAYSPHERE_LOG_ROWS:
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["data:/data", "cache:/cache"]
    restart: unless-stopped
    stop_grace_period: 1m

  gpu:
    <<: *raysphere
    profiles: [gpu]
    environment:
      <<: *settings
      RAYSPHERE_DEVICE: ${RAYSPHERE_DEVICE:-gpu}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

volumes:
  data:
  cache:
