# The six services, PostgreSQL and Redis on one machine. `make up` writes random secrets to .env and starts them.
# Traffic is plain text, so it stays on an internal network and the gateway is published on loopback alone.
name: voxgate

x-settings: &settings
  VOXGATE_ADDRESS: 0.0.0.0:50051
  VOXGATE_METRICS_ADDRESS: 0.0.0.0:9090
  VOXGATE_ALLOW_INSECURE: "true"

x-service: &service
  image: voxgate:local
  pull_policy: never
  environment: *settings
  networks: [inside]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 10s
    start_period: 180s

x-healthy: &healthy
  condition: service_healthy

services:
  gateway:
    <<: *service
    build: .
    command: [serve, gateway]
    environment:
      <<: *settings
      VOXGATE_DATABASE_URL: postgresql://voxgate:${POSTGRES_PASSWORD:?run make up}@postgres:5432/voxgate
      VOXGATE_MASTER_KEYS: ${VOXGATE_MASTER_KEYS:?run make up}
      VOXGATE_API_KEY: ${VOXGATE_API_KEY:?run make up}
      VOXGATE_FEATURE_ADDRESS: feature:50051
      VOXGATE_KEYWORD_ADDRESS: keyword:50051
      VOXGATE_SPEAKER_ADDRESS: speaker:50051
      VOXGATE_GENDER_ADDRESS: gender:50051
      VOXGATE_FUSION_ADDRESS: fusion:50051
    networks: [inside, outside]
    ports: ["127.0.0.1:50051:50051"]
    depends_on:
      postgres: *healthy
      feature: *healthy
      keyword: *healthy
      speaker: *healthy
      gender: *healthy
      fusion: *healthy

  feature:
    <<: *service
    command: [serve, feature]

  keyword:
    <<: *service
    command: [serve, keyword]

  speaker:
    <<: *service
    command: [serve, speaker]
    environment:
      <<: *settings
      VOXGATE_REDIS_URL: redis://:${REDIS_PASSWORD:?run make up}@redis:6379

  gender:
    <<: *service
    command: [serve, gender]

  fusion:
    <<: *service
    command: [serve, fusion]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: voxgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
    networks: [inside]
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, voxgate]
      interval: 2s
      retries: 30

  redis:
    image: redis:7.2
    command: >-
      redis-server --requirepass ${REDIS_PASSWORD:?run make up}
      --save "" --maxmemory 256mb --maxmemory-policy allkeys-lru
    networks: [inside]
    restart: unless-stopped

networks:
  inside:
    internal: true
  outside:

volumes:
  database:
