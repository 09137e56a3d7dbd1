"""A real Triton on loopback, started as the chart starts it, which a test can kill and start again."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from tests.programs import free_port, program, wait_for


class Triton:
    """`repository` is a folder, or with `minio` BUCKET/PREFIX. `executable` replaces the one from `make tools`."""

    def __init__(self, repository, minio=None, executable=None):
        self._ports = free_port(), free_port()
        self.grpc, self.metrics = f"127.0.0.1:{self._ports[0]}", f"http://127.0.0.1:{self._ports[1]}/metrics"
        self._repository = f"s3://{minio.endpoint}/{repository}" if minio else repository
        self._environment = {**(minio.environment if minio else {}), "AWS_EC2_METADATA_DISABLED": "true"}
        self._executable = executable or program("tritonserver", "triton")

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory()
        self._log = tempfile.TemporaryFile()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._log.close()
        self._scratch.cleanup()

    def start(self):
        command = [
            self._executable,
            f"--model-repository={self._repository}",
            *("--model-control-mode=explicit", "--strict-readiness=false", "--exit-on-error=false"),
            *("--grpc-address=127.0.0.1", f"--grpc-port={self._ports[0]}", "--allow-http=false"),
            *("--metrics-address=127.0.0.1", f"--metrics-port={self._ports[1]}", "--allow-gpu-metrics=false"),
            # A killed server leaves its shared memory behind, so it is given a name by which to remove it.
            f"--backend-config=python,shm-region-prefix-name={self._memory}",
        ]
        environment = {
            **os.environ,
            "AWS_DEFAULT_REGION": "us-east-1",
            "TMPDIR": self._scratch.name,
            **self._environment,
        }
        self.process = subprocess.Popen(
            command, env=environment, stdout=self._log, stderr=self._log, start_new_session=True
        )
        wait_for(self._is_live, "Triton")

    def kill(self):
        """With the processes that run its models."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for path in Path("/dev/shm").glob(f"{self._memory}*"):
            path.unlink()

    def client(self):
        return InferenceServerClient(self.grpc, channel_args=[("grpc.enable_http_proxy", 0)])

    @property
    def _memory(self):
        return f"pitviper-test-{os.getpid()}-{self._ports[0]}-"

    def _is_live(self):
        if self.process.poll() is not None:
            self._log.seek(0)
            raise AssertionError(self._log.read().decode())
        with suppress(InferenceServerException), self.client() as client:
            return client.is_server_live(client_timeout=10)
