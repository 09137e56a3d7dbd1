#!/bin/sh
# image-job.sh NAME: the job that prove-images.sh runs inside that image. /mnt/frames was rendered outside it.
set -eu
cd /home/pitviper
[ "$(id -u)" = 10001 ]
if touch file 2>/dev/null; then
    echo "The root is not read-only." >&2
    exit 1
fi
[ "$1" = trainer ] || python -c "import importlib.util as u; assert not u.find_spec('torch'), 'the image holds torch'"

export PITVIPER_TOKEN
PITVIPER_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(24))')
free_port() { python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

case $1 in
render)
    pitviper render --count 12 --size 320x256 --workers 1 --out /tmp/frames
    for shard in /mnt/frames/*.tar; do cmp "$shard" "/tmp/frames/$(basename "$shard")"; done
    ;;
api)
    python -c 'import pitviper.remote.schedulers.kubernetes'
    port=$(free_port)
    pitviper api --store /tmp/store --port "$port" --metrics-port "$(free_port)" &
    python -c "from pitviper import Client; Client('127.0.0.1:$port', connect_s=300).list()"
    pitviper evaluate /mnt/frames --model shipped --server "127.0.0.1:$port"
    ;;
inference)
    port=$(free_port)
    pitviper models promote shipped --registry /tmp/registry
    pitviper serve --registry /tmp/registry --http-port "$port" --grpc-port "$(free_port)" &
    python - "$port" <<'END'
import sys

import httpx
from tenacity import Retrying, stop_after_delay, wait_fixed

from pitviper.cli.smoke import check_inference

url = f"http://127.0.0.1:{sys.argv[1]}"
Retrying(wait=wait_fixed(1), stop=stop_after_delay(300))(lambda: httpx.get(f"{url}/readyz").raise_for_status())
check_inference(url)
END
    [ -n "$(ls "$PITVIPER_STATE")" ]
    ;;
trainer)
    pitviper train /mnt/frames --steps 2 --batch-size 4 --out /tmp/model
    pitviper export shipped --format openvino --size 160x128 --check-frames 4 --latency-runs 1 --out /tmp/export
    ;;
*)
    echo "$1: has no job here; choose render, api, inference or trainer" >&2
    exit 2
    ;;
esac
