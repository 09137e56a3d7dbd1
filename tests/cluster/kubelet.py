"""Stands in for every node's kubelet: it runs the pods that the real scheduler places, and reports on them."""

import json
import signal
import threading
import time
import traceback
from contextlib import suppress

import httpx

from tests.cluster.container import Container, make_volume
from tests.cluster.network import Network

TICK_S = 0.2
RESTART_DELAY_S = 2


class Kubelet:
    def __init__(self, plane, folder):
        self.plane, self.folder, self.network = plane, folder, Network(plane)
        # As the kubelet does, probes take any certificate.
        self.prober = httpx.Client(verify=False, trust_env=False, timeout=30)
        #: Every pod that ever ran, by uid.
        self.pods = {}
        #: Faults of the stand-in itself, or of a pod that names something that does not exist.
        self.errors = []
        self._closed = False

    def __enter__(self):
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed = True
        self.network.close()
        for pod in self.find():
            pod.gone = True
        for pod in self.find():
            pod.join()
        self.prober.close()

    def find(self, **labels):
        """The pods that have these labels, by the last part of each label's name."""
        return [pod for pod in list(self.pods.values()) if labels.items() <= pod.labels.items()]

    def running(self, **labels):
        return [pod for pod in self.find(**labels) if any(container.running for container in pod.containers)]

    def _watch(self):
        """The API server may end a watch at any time. The next one goes on from the last event."""
        query = {"watch": "1", "fieldSelector": "spec.nodeName!=", "resourceVersion": "0"}
        while not self._closed:
            with (
                suppress(httpx.TransportError),
                self.plane.http.stream("GET", self.plane.path("pods"), params=query, timeout=None) as events,
            ):
                for event in map(json.loads, events.iter_lines()):
                    if event.get("type") in ("ADDED", "MODIFIED", "DELETED") and not self._closed:
                        self._notice(event["object"], gone=event["type"] == "DELETED")
                        query["resourceVersion"] = event["object"]["metadata"]["resourceVersion"]
            time.sleep(TICK_S)

    def _notice(self, manifest, gone):
        uid = manifest["metadata"]["uid"]
        if uid not in self.pods:
            pod = Pod(self, manifest)
            pod.start()
            self.pods[uid] = pod
        self.pods[uid].gone |= gone
        if "deletionTimestamp" in manifest["metadata"]:
            self.pods[uid].deleted.set()


class Pod(threading.Thread):
    def __init__(self, kubelet, manifest):
        super().__init__(name=manifest["metadata"]["name"], daemon=True)
        self.kubelet, self.manifest, self.spec = kubelet, manifest, manifest["spec"]
        self.plane, self.network, self.prober = kubelet.plane, kubelet.network, kubelet.prober
        self.labels = {key.rpartition("/")[2]: value for key, value in manifest["metadata"]["labels"].items()}
        self.node, self.address = self.spec["nodeName"], self.network.new_address()
        self.folder = kubelet.folder / f"{self.name}-{manifest['metadata']['uid'][:4]}"
        self.inits = [Container(spec, self) for spec in self.spec.get("initContainers", ())]
        self.containers = [Container(spec, self) for spec in self.spec["containers"]]
        self.deleted, self.gone, self.phase = threading.Event(), False, "Pending"
        self._reported, self._restarts = None, {}

    def kill(self):
        """As a crash would."""
        for container in self.containers:
            container.signal(signal.SIGKILL)

    def run(self):
        try:
            self._live()
        except Exception:
            self.kubelet.errors.append(f"{self.name}: {traceback.format_exc()}")
        finally:
            self.network.ready.pop(self.address, None)
            for container in (*self.containers, *self.inits):
                container.signal(signal.SIGKILL)

    def _live(self):
        self.folder.mkdir(parents=True)
        self.volumes = {volume["name"]: self._volume(volume) for volume in self.spec.get("volumes", ())}
        while not (self.gone or self.deleted.is_set()) and self.phase not in ("Succeeded", "Failed"):
            self._step()
            self._report()
            time.sleep(TICK_S)
        self.network.ready.pop(self.address, None)
        deadline = time.monotonic() + self.spec["terminationGracePeriodSeconds"]
        for container in (*self.containers, *reversed(self.inits)):
            container.signal(signal.SIGTERM)
            while container.running and not self.gone and time.monotonic() < deadline:
                time.sleep(TICK_S)
            container.signal(signal.SIGKILL)
            container.ready = False
        if self.phase in ("Pending", "Running"):
            self.phase = "Succeeded" if all(container.exit_code == 0 for container in self.containers) else "Failed"
        self._report()
        while not self.gone and not self.deleted.wait(1):
            pass
        if not self.gone:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.manifest["metadata"]["uid"]}}
            self.plane.call("DELETE", self.plane.path("pods", self.name), options, allow=(404, 409))

    def _volume(self, volume):
        claim = volume.get("persistentVolumeClaim")
        if claim:
            uid = self.plane.get("persistentvolumeclaims", claim["claimName"])["metadata"]["uid"]
        folder = self.kubelet.folder / f"claim-{uid}" if claim else self.folder / volume["name"]
        return make_volume(self.plane, self.manifest, volume, folder)

    def _step(self):
        restarting = self.spec["restartPolicy"] == "Always"
        for container in self.inits:
            if container.spec.get("restartPolicy") == "Always":
                self._keep_up(container, again=True)
                if not container.ready and self.phase == "Pending":
                    return
            elif container.exit_code != 0:
                self._keep_up(container, again=restarting)
                self.phase = "Failed" if container.exit_code and not restarting else self.phase
                return
        for container in self.containers:
            self._keep_up(container, again=restarting)
        codes = [container.exit_code for container in self.containers]
        if not restarting and None not in codes:
            self.phase = "Failed" if any(codes) else "Succeeded"
        elif all(container.process for container in self.containers):
            self.phase = "Running"

    def _keep_up(self, container, again):
        if container.process is None and container.image:
            container.start()
        elif again and container.exit_code is not None:
            due = self._restarts.setdefault((container, container.starts), time.monotonic() + RESTART_DELAY_S)
            if time.monotonic() > due:
                container.start()
        container.probe()

    def _report(self):
        ready = self.phase == "Running" and all(container.ready for container in self.containers)
        if ready:
            self.network.ready[self.address] = self.manifest
        else:
            self.network.ready.pop(self.address, None)
        status = {
            "phase": self.phase,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "initContainerStatuses": [container.status() for container in self.inits],
            "containerStatuses": [container.status() for container in self.containers],
        }
        if status != self._reported and not self.gone:
            self._reported = status
            # This kind of patch merges conditions by type, and so keeps the one that marks an eviction.
            answer = self.plane.http.patch(
                self.plane.path("pods", self.name, "status"),
                json={"metadata": {"uid": self.manifest["metadata"]["uid"]}, "status": status},
                headers={"Content-Type": "application/strategic-merge-patch+json"},
            )
            assert answer.is_success or answer.status_code == 404, answer.text
