"""What `helm test` runs: one small job through the API, and one frame through the inference service."""

import argparse
import os
import secrets
import ssl
import sys

import cv2
import httpx
import numpy as np

from pitviper.errors import PitviperError
from pitviper.remote.client.client import Client, succeeded
from pitviper.rpc.access import token_from_environment
from pitviper.rpc.channels import CA_VARIABLE
from pitviper.specs.backgrounds import BackgroundsSpec


def check_jobs(output: str) -> None:
    # With a seed of an earlier test, the API would find that job and start no pod.
    spec = BackgroundsSpec(count=1, width=64, height=64, seed=secrets.randbits(32))
    with Client(connect_s=120) as client:
        id = client.submit(spec, output, overwrite=True).id
        *_, status = client.watch(id, print)
        print(f"A worker wrote {succeeded(status).output}.")
        client.delete(id)


def check_inference(url: str) -> None:
    trust = ssl.create_default_context(cafile=os.environ.get(CA_VARIABLE))
    headers = {"authorization": f"Bearer {token_from_environment()}"}
    with httpx.Client(base_url=url, headers=headers, verify=trust, trust_env=False, timeout=60) as http:
        frame = cv2.imencode(".png", np.zeros((128, 160), np.uint8))[1].tobytes()
        answer = http.post("/v1/detect", content=frame).raise_for_status().json()
        print(f"The inference service answered with the model {answer['model']}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="a location in the bucket, which is overwritten")
    parser.add_argument("--inference", metavar="URL")
    arguments = parser.parse_args()
    try:
        check_jobs(arguments.output)
        if arguments.inference:
            check_inference(arguments.inference)
    except PitviperError as error:
        sys.exit(f"error: {error}")
    except httpx.HTTPError as error:
        sys.exit(f"error: {arguments.inference}: {error}")


if __name__ == "__main__":
    main()
