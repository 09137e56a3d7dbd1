"""A real MinIO on loopback, which a test can kill and start again."""

import secrets
from contextlib import suppress

import httpx

from pitviper.store.s3 import S3Settings, S3Store
from tests.programs import Server, program


class MinioServer(Server):
    def __init__(self, folder):
        super().__init__(folder)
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

    def command(self):
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        settings = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_PROMETHEUS_AUTH_TYPE": "public",
        }
        places = [self.folder / "data", "--address", f"127.0.0.1:{self.port}", "--certs-dir", self.folder / "certs"]
        return [program("minio"), "server", *places], settings

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.endpoint}/minio/health/cluster", trust_env=False, verify=False).is_success

    def bucket(self, name, retry_timeout_s=20):
        """The store of a bucket, which is made if it is missing."""
        store = S3Store(f"s3://{name}", self.settings, retry_timeout_s)
        store.prepare()
        return store
