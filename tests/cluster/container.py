"""Stands in for a container: its command runs as a process, and its volumes are folders.

There is no isolation, so mount paths, Service names and listening addresses are rewritten wherever the pod names them.
"""

import base64
import os
import re
import signal
import subprocess
from contextlib import suppress
from functools import reduce

import httpx

from tests.cluster.images import pulled

#: The nodes have neither the cards nor the cores that they claim.
THIS_MACHINE = {"PITVIPER_DEVICE": "cpu", "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "GOMAXPROCS": "2"}


def field(pod, path):
    return reduce(lambda value, key: value.get(key, {}), re.findall(r"(?<=')[^']+(?='\])|\w+", path), pod) or ""


def values_of(plane, kind, name):
    data = plane.get(kind, name)["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()} if kind == "secrets" else data


def make_volume(plane, pod, volume, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for source in volume.get("projected", {}).get("sources", [volume]):
        files = {}
        if token := source.get("serviceAccountToken"):
            files = {token["path"]: plane.token_of(pod["spec"]["serviceAccountName"])}
        elif downward := source.get("downwardAPI"):
            files = {item["path"]: field(pod, item["fieldRef"]["fieldPath"]) for item in downward["items"]}
        elif stored := source.get("configMap") or source.get("secret"):
            kind = "configmaps" if "configMap" in source else "secrets"
            files = values_of(plane, kind, stored.get("name") or stored["secretName"])
            files = {item["path"]: files[item["key"]] for item in stored["items"]} if "items" in stored else files
        for name, text in files.items():
            (folder / name).write_text(text)
    return folder


class Container:
    def __init__(self, spec, pod):
        self.spec, self.pod = spec, pod
        self.image = pulled(spec["image"], pod.kubelet.folder)
        self.process, self.starts, self.ready, self._groups = None, 0, False, []
        self.log = pod.folder / f"{spec['name']}.log"

    @property
    def exit_code(self):
        code = self.process.poll() if self.process else None
        if code is not None:
            self.signal(signal.SIGKILL)
        return 128 - code if code and code < 0 else code

    @property
    def running(self):
        return self.process is not None and self.exit_code is None

    def start(self):
        plane, variables = self.pod.plane, self._variables()
        words = [*self.spec.get("command", self.image.entry_point), *self.spec.get("args", ())]
        command = [self._localised(_expanded(word, variables)) for word in words]
        environment = {
            **self.image.variables,
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(plane.port),
            "HOSTNAME": self.pod.name,
            # Some processors need these for correct results.
            **{name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")},
            **{name: self._localised(value) for name, value in variables.items()},
            **THIS_MACHINE,
        }
        self.signal(signal.SIGKILL)
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, cwd=self.pod.folder, env=environment, process_group=0, **streams)
        self._groups.append(self.process.pid)
        self.starts, self.ready = self.starts + 1, False

    def signal(self, number):
        """SIGKILL ends all of the container's processes, as the end of its first one would."""
        if number == signal.SIGKILL:
            # Only once: afterwards the group's id is free for another process.
            while self._groups:
                with suppress(ProcessLookupError, IndexError):
                    os.killpg(self._groups.pop(), number)
                self.process.wait()
        elif self.process is not None:
            self.process.send_signal(number)

    def probe(self):
        """Ready once every probe has passed, which shows that the chart's paths, ports and schemes are right."""
        probes = [self.spec[kind] for kind in ("startupProbe", "livenessProbe", "readinessProbe") if kind in self.spec]
        self.ready = self.running and (self.ready or all(self._answers(probe["httpGet"]) for probe in probes))

    def status(self):
        if self.image is None:
            state = {"waiting": {"reason": "ImagePullBackOff", "message": "not found"}}
        elif self.process is None:
            state = {"waiting": {"reason": "ContainerCreating"}}
        elif self.running:
            state = {"running": {}}
        else:
            message = self.log.read_text(errors="replace")[-2048:] if self.exit_code else ""
            # The Job controller counts its 10 s before a retry from this time. One long past spares tests the wait.
            ended = {"exitCode": self.exit_code, "message": message, "finishedAt": "2020-01-01T00:00:00Z"}
            state = {"terminated": ended}
        counts = {"restartCount": max(self.starts - 1, 0), "ready": self.ready}
        return {"name": self.spec["name"], "image": self.spec["image"], "imageID": "", "state": state, **counts}

    def _answers(self, request):
        (port,) = (offered["containerPort"] for offered in self.spec["ports"] if offered["name"] == request["port"])
        with suppress(httpx.TransportError):
            url = f"{request['scheme'].lower()}://{self.pod.address}:{port}{request['path']}"
            return self.pod.prober.get(url).is_success
        return False

    def _variables(self):
        plane, variables = self.pod.plane, {}
        for source in self.spec.get("envFrom", ()):
            variables |= values_of(plane, "secrets", source["secretRef"]["name"])
        for variable in self.spec.get("env", ()):
            match variable.get("valueFrom"):
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = values_of(plane, "secrets", name)[key]
                case {"fieldRef": {"fieldPath": path}}:
                    value = field(self.pod.manifest, path)
                case {"resourceFieldRef": _}:
                    value = "1"
                case _:
                    value = _expanded(variable.get("value", ""), variables)
            variables[variable["name"]] = value
        return variables

    def _localised(self, text):
        mounts = {mount["mountPath"]: self.pod.volumes[mount["name"]] for mount in self.spec.get("volumeMounts", ())}
        paths = "|".join(map(re.escape, sorted(mounts, key=len, reverse=True)))
        text = re.sub(rf"(?:^|(?<==))({paths})(?=/|$)", lambda match: str(mounts[match[1]]), text)
        text = re.sub(r"(?<==)(0\.0\.0\.0|127\.0\.0\.1)\b", self.pod.address, text)
        return self.pod.network.resolve(text)


def _expanded(text, variables):
    """Kubernetes' rule: $(NAME) is a variable's value, and $$ is a dollar sign."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda match: variables.get(match[1], match[0]) if match[1] else "$", text)
