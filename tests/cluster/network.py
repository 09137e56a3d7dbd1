"""Stands in for a cluster's network: each pod and Service has a loopback address, and Services forward connections."""

import itertools
import re
import secrets
import select
import socket
import threading
from contextlib import contextmanager, suppress


class Network:
    def __init__(self, plane):
        self._plane = plane
        # Pods listen on the chart's own ports, so two runs at once need addresses apart.
        subnet = f"127.{secrets.randbelow(200) + 20}"
        self._addresses = (f"{subnet}.{high}.{low}" for high in range(1, 255) for low in range(1, 255))
        self._lock = threading.Lock()
        self._services, self._listeners, self._traps = {}, {}, []
        self._turn = itertools.count()
        #: The pods that are ready, by address.
        self.ready = {}

    def new_address(self):
        with self._lock:
            return next(self._addresses)

    def reach(self, service, port):
        """HOST:PORT of a Service."""
        with self._lock:
            if service not in self._services:
                self._services[service] = next(self._addresses)
            address = self._services[service], int(port)
            if address not in self._listeners:
                self._listeners[address] = socket.create_server(address)
                threading.Thread(target=self._accept, args=(service, address), daemon=True).start()
        return f"{address[0]}:{port}"

    def resolve(self, text):
        """In place of DNS: a Service's name becomes its address. One that does not exist is an error."""

        def address(match):
            assert self._plane.get("services", match[1]), f"{text} names no Service"
            return self.reach(match[1], match[2])

        return re.sub(r"(?<=://)([a-z][-a-z0-9]*):(\d+)", address, text)

    @contextmanager
    def holding(self, pattern):
        """Hold back each request that matches until the block ends. The list gains an entry for each.

        So a test can strike at an exact point of a job, however fast or slow the machine is.
        """
        trap = re.compile(pattern.encode()), [], threading.Event()
        self._traps.append(trap)
        try:
            yield trap[1]
        finally:
            self._traps.remove(trap)
            trap[2].set()

    def close(self):
        for listener in self._listeners.values():
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, service, address):
        with suppress(OSError):
            while True:
                client, _ = self._listeners[address].accept()
                threading.Thread(target=self._forward, args=(client, service, address[1]), daemon=True).start()

    def _backend(self, name, port):
        spec = (self._plane.get("services", name) or {}).get("spec", {"ports": []})
        backends = [
            (address, declared["containerPort"])
            for offered in spec["ports"]
            for address, pod in list(self.ready.items())
            for container in pod["spec"]["containers"]
            for declared in container.get("ports", ())
            if (offered["port"], offered["targetPort"]) == (port, declared["name"])
            and spec["selector"].items() <= pod["metadata"]["labels"].items()
        ]
        if not backends:
            raise ConnectionRefusedError
        return backends[next(self._turn) % len(backends)]

    def _forward(self, client, service, port):
        with client, suppress(OSError), socket.create_connection(self._backend(service, port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(2**18)):
                        return
                    for pattern, caught, released in list(self._traps):
                        if match := pattern.match(data):
                            caught.append(match[0].decode())
                            released.wait()
                            # Whoever was killed meanwhile has not got their request through.
                            return
                    (server if source is client else client).sendall(data)
