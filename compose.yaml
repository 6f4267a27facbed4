# One gateway, with its data in a volume. docs/install.md has the details.
#   SMGATE_HOST=im-gateway.example.com docker compose up --detach

name: smgate

services:
  smgate:
    build:
      context: .
      target: ${SMGATE_TARGET:-cpu}
    image: smgate:${SMGATE_TARGET:-cpu}
    # The name that invitations tell devices to connect to.
    hostname: ${SMGATE_HOST:-localhost}
    ports:
      - "7443:7443"
      # The console and the operator's API, for this machine alone.
      - "127.0.0.1:7444:7444"
    volumes:
      - data:/var/lib/smgate
    restart: unless-stopped
    # Longer than the gateway's drain_timeout.
    stop_grace_period: 60s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      core: 0
      nofile: 524288
    # With SMGATE_TARGET=cuda:
    # deploy: {resources: {reservations: {devices: [{driver: nvidia, count: all, capabilities: [gpu]}]}}}
    # With SMGATE_TARGET=rocm, and the number of the host's group `render`:
    # devices: [/dev/kfd, /dev/dri]
    # group_add: ["993"]

volumes:
  data:
