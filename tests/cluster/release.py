"""The chart, installed on the test's control plane."""

import time
from contextlib import contextmanager

from pitviper.remote.schedulers.base import Launch
from pitviper.store.s3 import S3Settings, S3Store
from tests.cluster.chart import CHART
from tests.cluster.container import values_of
from tests.cluster.control_plane import ControlPlane
from tests.cluster.images import REGISTRY
from tests.cluster.kubelet import Kubelet
from tests.programs import wait_for

#: It only ends a hang.
RETRY_TIMEOUT_S = 600


def launch_of(spec, name, code, workers=1):
    """A launch whose workers run a line of Python."""
    return Launch(name, name, spec, workers, ("-c", code))


@contextmanager
def installed(folder, *options):
    """A cluster of three nodes, after `helm install --wait`."""
    with ControlPlane(folder / "plane", "thermal") as plane:
        plane.start()
        for name, card in (("cpu", None), ("a100", "NVIDIA-A100-SXM4-80GB"), ("t4", "Tesla-T4")):
            plane.add_node(name, card)
        plane.add_volume()
        with Kubelet(plane, folder / "pods") as kubelet:
            release = Release(plane, kubelet)
            release.helm("install", "--wait", *options)
            yield release
            assert not kubelet.errors


class Release:
    def __init__(self, plane, kubelet):
        self.plane, self.kubelet, self.network = plane, kubelet, kubelet.network

    def helm(self, verb, *options):
        chart = [CHART, f"--set=image.registry={REGISTRY}"] if verb in ("install", "upgrade") else []
        try:
            return self.plane.tool("helm", verb, "pitviper", *chart, f"--timeout={RETRY_TIMEOUT_S}s", *options)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.account()}") from None

    def secret(self, ending):
        return values_of(self.plane, "secrets", f"pitviper-{ending}")

    @property
    def token(self):
        return self.secret("token")["token"]

    @property
    def api(self):
        return self.network.reach("pitviper-api", 50051)

    def bucket(self, folder):
        keys = self.secret("s3")
        endpoint = f"http://{self.network.reach('pitviper-minio', 9000)}"
        settings = S3Settings(endpoint, keys["AWS_ACCESS_KEY_ID"], keys["AWS_SECRET_ACCESS_KEY"], region="us-east-1")
        return S3Store(f"s3://pitviper/{folder}", settings, RETRY_TIMEOUT_S)

    def until(self, condition, what, interval_s=0):
        def checked():
            assert not self.kubelet.errors
            return condition() or time.sleep(interval_s)

        try:
            return wait_for(checked, what, RETRY_TIMEOUT_S)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.account()}") from None

    def account(self):
        """The last words of every container that is not well, for a failure's message."""
        return "\n".join(
            [
                *self.kubelet.errors,
                *(
                    f"--- {container.log}\n{container.log.read_text(errors='replace')[-1500:]}"
                    for pod in self.kubelet.find()
                    for container in (*pod.inits, *pod.containers)
                    if container.process
                    and not container.ready
                    and container.exit_code != 0
                    and not pod.deleted.is_set()
                ),
            ]
        )
