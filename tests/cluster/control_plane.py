"""A real Kubernetes control plane on loopback. Its nodes exist only as objects; see kubelet.py."""

import json
import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress

import httpx

from tests.programs import free_port, program, wait_for

#: Leaves out those that would mark the fake nodes as lost, or object to pods on loopback addresses.
CONTROLLERS = (
    "deployment,replicaset,statefulset,job,ttl-after-finished,garbagecollector,disruption,resourcequota,"
    "serviceaccount,root-ca-cert-publisher,persistentvolume-binder,pvc-protection"
)
GROUPS = {"jobs": "apis/batch/v1", "deployments": "apis/apps/v1"}


def make_certificate(folder, *addresses):
    """A self-signed tls.crt, and its tls.key."""
    folder.mkdir(parents=True, exist_ok=True)
    names = "subjectAltName=" + ",".join(f"IP:{address}" for address in addresses)
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "tls.key"]
    command = [program("openssl"), "req", "-x509", *key, "-out", "tls.crt", "-subj", "/CN=test", "-addext", names]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class ControlPlane(ExitStack):
    def __init__(self, folder, namespace):
        super().__init__()
        self.folder, self.namespace, self.port = folder, namespace, free_port()
        self.url, self.ca = f"https://127.0.0.1:{self.port}", folder / "tls.crt"
        self._processes = {}

    def start(self):
        make_certificate(self.folder, "127.0.0.1")
        token = secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self._write_kubeconfig(token)
        self.http = self.enter_context(self.connect(token))

        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._run(
            f"etcd --data-dir=etcd --unsafe-no-fsync --listen-client-urls={clients} --advertise-client-urls={clients} "
            f"--listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
        )
        self._run(
            f"kube-apiserver --etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
            f"--secure-port={self.port} --endpoint-reconciler-type=none --authorization-mode=RBAC "
            "--tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv "
            "--service-account-key-file=tls.key --service-account-signing-key-file=tls.key "
            f"--service-account-issuer={self.url} --service-cluster-ip-range=10.96.0.0/24"
        )
        wait_for(lambda: self._alive() and self._ready(), "kube-apiserver", 300)
        common = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0"
        self._run(f"kube-controller-manager {common} --root-ca-file=tls.crt --controllers={CONTROLLERS}")
        self._run(f"kube-scheduler {common}")

        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.call("POST", "api/v1/namespaces", {"metadata": {"name": self.namespace, "labels": labels}})
        wait_for(lambda: self._alive() and self.list("serviceaccounts") and self.list("configmaps"), "controllers", 300)

    def connect(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        trust = ssl.create_default_context(cafile=self.ca)
        return httpx.Client(base_url=self.url, headers=headers, verify=trust, trust_env=False, timeout=120)

    def call(self, method, path, body=None, allow=(), **params):
        """The answer's JSON; None if its status is one of `allow`."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        answer = self.http.request(method, path, json=body, params=params, headers={"Content-Type": kind})
        assert answer.is_success or answer.status_code in allow, answer.text
        return answer.json() if answer.is_success else None

    def path(self, kind, *rest):
        return "/".join([GROUPS.get(kind, "api/v1"), "namespaces", self.namespace, kind, *rest])

    def get(self, kind, name):
        return self.call("GET", self.path(kind, name), allow=(404,))

    def list(self, kind, selector=""):
        return self.call("GET", self.path(kind), labelSelector=selector)["items"]

    def token_of(self, account):
        return self.call("POST", self.path("serviceaccounts", account, "token"), {"spec": {}})["status"]["token"]

    def add_node(self, name, card=None):
        """A node as NVIDIA's operator labels it. Those with a card are tainted, as cloud providers do."""
        room = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "100"}
        room |= {"nvidia.com/gpu": "2"} if card else {}
        labels = {"kubernetes.io/hostname": name} | ({"nvidia.com/gpu.product": card} if card else {})
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self.call("POST", "api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})
        taints = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}] if card else []
        self.call("PATCH", f"api/v1/nodes/{name}", {"spec": {"taints": taints}})

    def add_volume(self, name="disk"):
        spec = {"capacity": {"storage": "1Ti"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/unused"}}
        self.call("POST", "api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})

    def tool(self, name, *arguments, **options):
        """Run kubectl or helm, which see no settings but this cluster's."""
        own = [f"--kubeconfig={self.folder / 'kubeconfig'}", f"--namespace={self.namespace}"]
        command = [program(name, "kubernetes"), *own, *map(str, arguments)]
        environment = {"HOME": str(self.folder), "PATH": os.defpath}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _write_kubeconfig(self, token):
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.ca)}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").touch(0o600)
        (self.folder / "kubeconfig").write_text(json.dumps(config))

    def _run(self, line):
        name, *arguments = line.split()
        with (self.folder / f"{name}.log").open("wb") as log:
            command = [program(name, "kubernetes"), *arguments]
            process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log)
        self._processes[name] = process
        self.callback(process.wait)
        self.callback(process.kill)

    def _alive(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-2000:]
        return True

    def _ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("readyz").is_success
