# docs/serving.md says how to use this.
name: pitviper
services:
  pitviper:
    build:
      context: ../..
      dockerfile: services/inference/Dockerfile
    # Inside the container it listens on every address, so it needs PITVIPER_TOKEN.
    command: [pitviper, serve, --config, /etc/pitviper/serve.yaml, --host, 0.0.0.0, --allow-plaintext]
    # Only this machine reaches these. For others, put --tls-cert and --tls-key in place of --allow-plaintext first.
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:50052:50052
    # Its messages then name this PC. Docker's own host name changes with each container.
    uts: host
    env_file: ${PITVIPER_ETC:-/etc/pitviper}/secrets.env
    environment:
      PITVIPER_STATE: /home/pitviper/state
    volumes:
      - ${PITVIPER_ETC:-/etc/pitviper}:/etc/pitviper:ro
      # A new volume takes its owner from this folder of the image.
      - home:/home/pitviper
    # For a USB camera, with the number that `getent group video` prints:
    # devices: [/dev/video0]
    # group_add: ["44"]
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Docker's default log grows until the disk is full.
    logging: {driver: local}

volumes:
  home:
