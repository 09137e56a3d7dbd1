"""A real MinIO on loopback, which a test can kill and start again."""

import os
import secrets
import subprocess

import httpx

from pitviper.store.s3 import S3Settings, S3Store
from tests.programs import free_port, program, wait_for


class MinioServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.access_key, self.secret_key = "tests", secrets.token_hex(16)
        self.settings = S3Settings(self.endpoint, self.access_key, self.secret_key, region="us-east-1")
        #: What a process needs to reach this server and no other.
        self.environment = {
            "PITVIPER_S3_ENDPOINT": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": "us-east-1",
        }
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        settings = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_PROMETHEUS_AUTH_TYPE": "public",
        }
        command = [program("minio"), "server", self.folder / "data", "--address", f"127.0.0.1:{self.port}"]
        with (self.folder / "minio.log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--certs-dir", self.folder / "certs"], env={**os.environ, **settings}, stdout=log, stderr=log
            )
        with httpx.Client(trust_env=False, verify=False) as http:
            wait_for(lambda: self._is_ready(http), "MinIO")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def bucket(self, name, patience_s=20):
        """The store of a bucket, which is made if it is missing."""
        store = S3Store(f"s3://{name}", self.settings, patience_s)
        store.prepare()
        return store

    def _is_ready(self, http):
        assert self.process.poll() is None, (self.folder / "minio.log").read_text()
        try:
            return http.get(f"{self.endpoint}/minio/health/cluster").is_success
        except httpx.TransportError:
            return False
