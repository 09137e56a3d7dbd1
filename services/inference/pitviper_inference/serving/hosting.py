"""Which model answers. A new one takes over only after it has loaded and answered, so no request notices."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pitviper.arrays import Frame
from pitviper.detections import Detections
from pitviper.errors import InputError, LimitError, PitviperError, UnavailableError, explain
from pitviper.model import ModelCard, load_model
from pitviper.registry import Registry
from pitviper.runtime import run_session
from pitviper.versions import Version, probe, version_of
from pitviper_inference.serving.backends import Backend, Session
from pitviper_inference.serving.failures import TooLargeError
from pitviper_inference.serving.metrics import Metrics

log = logging.getLogger(__name__)

_POLL_S = 1.0
_LONGEST_RETRY_S = 300


@dataclass(frozen=True, eq=False)
class Hosted:
    version: Version
    card: ModelCard
    session: Session


class ModelHost:
    """Two threads keep it up to date: one follows the registry, and one watches the back end."""

    def __init__(self, backend: Backend, metrics: Metrics) -> None:
        self.backend, self._metrics = backend, metrics
        self.model: Hosted | None = None
        #: Why the promoted model is not the one that answers.
        self.refusal: str | None = None
        #: The registry has been read, and nothing has been promoted to it.
        self.is_empty = False
        self.outage: str | None = None
        self._has_registry = False
        self._registry_problem: str | None = None
        #: Stays loaded, for the requests that it still has and for replicas that share the back end.
        self._retired: Version | None = None
        #: For a model that failed: when to try it again, and the pause that led there.
        self._retries: dict[str, tuple[float, float]] = {}
        self._threads: list[threading.Thread] = []
        self._loading = threading.Lock()
        self._suspect, self._stopped = threading.Event(), threading.Event()

    @property
    def problem(self) -> str | None:
        """Why no frame can be answered, if that is so."""
        if self.model or self.outage:
            return self.outage
        if self.is_empty:
            return "no model has been promoted yet; run `pitviper models promote`"
        return self.refusal or self._registry_problem or "the model is still loading"

    def current(self) -> Hosted:
        if (problem := self.problem) or not self.model:
            raise UnavailableError(problem)
        return self.model

    def detect(self, model: Hosted, frame: Frame) -> Detections:
        """All that the model reports, however weak."""
        largest = model.version.engine_frame
        if largest and (frame.shape[1] > largest.width or frame.shape[0] > largest.height):
            raise TooLargeError(
                f"frame: {frame.shape[1]}x{frame.shape[0]} pixels, but the TensorRT engine takes at most "
                f"{largest.width}x{largest.height}; export it again with a larger --size"
            )
        try:
            return run_session(model.session, model.card.classes, frame, 0)
        except (InputError, LimitError):
            raise
        except Exception as error:
            self._suspect.set()
            raise explain(error) or PitviperError(f"the model failed on this frame ({_cause(error)})") from None

    def serve_folder(self, folder: Path) -> None:
        self._adopt(version_of(folder), folder)

    def follow(self, registry: Registry) -> None:
        for task in (lambda: self._update(registry), self._check_backend):
            self._threads.append(threading.Thread(target=self._repeat, args=(task,), daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self._stopped.set()
        for thread in self._threads:
            # Long enough to finish loading a model, and not to wait for a server that is down.
            thread.join(5)

    def _repeat(self, task: Callable[[], None]) -> None:
        while not self._stopped.is_set():
            task()
            self._stopped.wait(_POLL_S)

    def _update(self, registry: Registry) -> None:
        try:
            if not self._has_registry:
                registry.create()
                self._has_registry = True
            versions = registry.versions()
        except Exception as error:
            self.is_empty = False
            self._registry_problem = _note(self._registry_problem, f"cannot read the registry: {_cause(error)}")
            return
        self._registry_problem = None
        if not versions and not self.is_empty and not self.model:
            log.info("no model has been promoted to %s yet; waiting for one", registry.location)
        self.is_empty = not versions
        # With no model at all, as after a restart, an earlier one is better than none.
        for version in versions:
            if self.model and self.model.version == version:
                break
            try:
                self.backend.check(None)
            except PitviperError:
                return
            if self._try(registry, version, is_promoted=version is versions[0]) or self.model:
                break
        if versions and self.model and self.model.version == versions[0]:
            self.refusal = None
            self._retries.clear()

    def _try(self, registry: Registry, version: Version, is_promoted: bool) -> bool:
        due_s, pause_s = self._retries.get(version.name, (0, _POLL_S))
        if time.monotonic() < due_s:
            return False
        try:
            with tempfile.TemporaryDirectory(prefix="pitviper-model-") as folder:
                self._adopt(version, registry.fetch(version, Path(folder)))
        except Exception as error:
            # Also where the back end vanished: it may have been this model that killed it.
            self._metrics.load_failures.inc()
            self._retries[version.name] = (time.monotonic() + 2 * pause_s, min(2 * pause_s, _LONGEST_RETRY_S))
            if is_promoted:
                self.refusal = _note(self.refusal, f"cannot load {version.name}: {_cause(error)}")
            self.backend.close(version)
            return False
        return True

    def _adopt(self, version: Version, folder: Path) -> None:
        model = Hosted(version, load_model(folder), self.backend.open(version, folder))
        probe(model.session, model.card, version)
        with self._loading:
            unused, self._retired = self._retired, self.model.version if self.model else None
            self.model, self.outage = model, None
        log.info("serving the model %s in %s", version.name, self.backend.name)
        if unused and unused != version:
            self.backend.close(unused)

    def _check_backend(self) -> None:
        model, outage = self.model, None
        try:
            self.backend.check(model.version if model else None)
            if model and (self._suspect.is_set() or self.outage):
                self._suspect.clear()
                self._revive(model)
        except LimitError:
            pass
        except Exception as error:
            outage = _cause(error)
        with self._loading:
            if model is self.model:
                if bool(outage) != bool(self.outage):
                    log.warning("%s", f"not ready: {outage}" if outage else f"{self.backend.name} is back")
                self.outage = outage

    def _revive(self, model: Hosted) -> None:
        """Triton goes on calling a model ready whose process has died, so only an answer counts."""
        try:
            probe(model.session, model.card, model.version)
        except InputError:
            self.backend.check(model.version, reload=True)
            probe(model.session, model.card, model.version)


def _cause(error: Exception) -> str:
    return str(explain(error) or f"{type(error).__name__}: {error}").partition("\n")[0][:400]


def _note(before: str | None, problem: str) -> str:
    """A problem is logged when it begins, and not each time that it is met."""
    if before is None:
        log.warning("%s", problem)
    return problem
