"""Which model answers. A new one takes over only after it has loaded and answered, so no request notices."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pitviper.arrays import Array
from pitviper.detections import Detections
from pitviper.errors import InputError, LimitError, PitviperError, UnavailableError, as_user_error
from pitviper.identification import TrackClassifier, load_classifier
from pitviper.model import SHIPPED_MODEL, ModelCard, load_model
from pitviper.registry import Registry
from pitviper.registry.version import Version, probe, version_of
from pitviper.runtime import run_batches
from pitviper_inference.serving.failures import TooLargeError
from pitviper_inference.serving.models.backends import Backend, Session
from pitviper_inference.serving.monitoring.metrics import Metrics

log = logging.getLogger(__name__)

_POLL_S = 1.0
_LONGEST_RETRY_S = 300


@dataclass(frozen=True, eq=False)
class LoadedModel:
    version: Version
    card: ModelCard
    session: Session
    backend: Backend
    classifier: TrackClassifier | None = None
    int8_session: Session | None = None


class ModelHost:
    """Two threads keep it up to date: one follows the registry, and one watches the back end."""

    def __init__(self, backend: Backend, metrics: Metrics) -> None:
        self.backend, self._metrics = backend, metrics
        self.model: LoadedModel | None = None
        #: Why the promoted model is not the one that answers.
        self.refusal: str | None = None
        self.outage: str | None = None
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
        return self.refusal or self._registry_problem or "the model is still loading"

    def current(self) -> LoadedModel:
        if (problem := self.problem) or not self.model:
            raise UnavailableError(problem)
        return self.model

    def detect(self, model: LoadedModel, stacks: Sequence[Array], int8: bool = False) -> list[Detections]:
        """All that the model reports, however weak, in each of some uint8 [1 or 3, H, W] of one size."""
        largest, (height, width) = model.version.engine_frame, stacks[0].shape[1:]
        if largest and (width > largest.width or height > largest.height):
            raise TooLargeError(
                f"frame: {width}x{height} pixels, but the TensorRT engine takes at most "
                f"{largest.width}x{largest.height}; export it again with a larger --size"
            )
        session = model.int8_session if int8 and model.int8_session else model.session
        try:
            return run_batches(session, model.card, stacks, min_score=0)
        except (InputError, LimitError):
            raise
        except Exception as error:
            self._suspect.set()
            raise as_user_error(error) or PitviperError(f"the model failed on this frame ({_cause(error)})") from None

    def serve_folder(self, folder: Path) -> None:
        self._adopt(version_of(folder), folder, self.backend)

    def follow(self, registry: Registry, in_process: Backend) -> None:
        """Until the first promotion, the shipped detector answers. It runs `in_process`, since Triton lacks it."""
        for task in (lambda: self._update(registry, in_process), self._check_backend):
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

    def _update(self, registry: Registry, in_process: Backend) -> None:
        try:
            versions = registry.versions()
        except Exception as error:
            self._registry_problem = _note(self._registry_problem, f"cannot read the registry: {_cause(error)}")
            return
        self._registry_problem = None
        if not versions and not self.model:
            self._stand_in(registry, in_process)
        # With no model at all, as after a restart, an earlier one is better than none.
        for version in versions:
            if self._serves(version):
                break
            try:
                self.backend.check(None)
            except PitviperError as error:
                # No outage tells of a Triton that is down while the shipped detector answers.
                if self.model and self.model.backend is not self.backend:
                    self.refusal = _note(self.refusal, f"cannot load {version.name}: {_cause(error)}")
                return
            if self._try(registry, version, is_promoted=version is versions[0]) or self.model:
                break
        if versions and self._serves(versions[0]):
            self.refusal = None
            self._retries.clear()

    def _serves(self, version: Version) -> bool:
        return bool(self.model and self.model.version == version and self.model.backend is self.backend)

    def _stand_in(self, registry: Registry, in_process: Backend) -> None:
        try:
            self._adopt(version_of(SHIPPED_MODEL), SHIPPED_MODEL, in_process)
        except Exception as error:
            self.refusal = _note(self.refusal, f"cannot load the shipped detector: {_cause(error)}")
            return
        self.refusal = None
        log.info("no model has been promoted to %s yet; using the shipped detector until one is", registry.location)

    def _try(self, registry: Registry, version: Version, is_promoted: bool) -> bool:
        due_s, pause_s = self._retries.get(version.name, (0, _POLL_S))
        if time.monotonic() < due_s:
            return False
        try:
            with tempfile.TemporaryDirectory(prefix="pitviper-model-") as folder:
                self._adopt(version, registry.fetch(version, Path(folder)), self.backend)
        except Exception as error:
            # Also where the back end vanished: it may have been this model that killed it.
            self._metrics.load_failures.inc()
            self._retries[version.name] = (time.monotonic() + 2 * pause_s, min(2 * pause_s, _LONGEST_RETRY_S))
            if is_promoted:
                self.refusal = _note(self.refusal, f"cannot load {version.name}: {_cause(error)}")
            return False
        return True

    def _adopt(self, version: Version, folder: Path, backend: Backend) -> None:
        card = load_model(folder)
        try:
            session, int8_session = backend.open(version, folder), backend.open_int8(folder)
            model = LoadedModel(version, card, session, backend, load_classifier(folder), int8_session)
            probe(session, card, version)
            if int8_session:
                probe(int8_session, card, version)
        except Exception:
            # Not for a copy that could not be fetched: other replicas may be serving that model from the same Triton.
            backend.close(version)
            raise
        with self._loading:
            before, unused = self.model, self._retired
            self._retired = before.version if before and before.backend is backend else None
            self.model, self.outage = model, None
        log.info("serving the model %s in %s", version.name, backend.name)
        if unused and unused != version:
            self.backend.close(unused)

    def _check_backend(self) -> None:
        model, outage = self.model, None
        backend = model.backend if model else self.backend
        try:
            backend.check(model.version if model else None)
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
                    log.warning("%s", f"not ready: {outage}" if outage else f"{backend.name} is back")
                self.outage = outage

    def _revive(self, model: LoadedModel) -> None:
        """Triton goes on calling a model ready whose process has died, so only an answer counts."""
        try:
            probe(model.session, model.card, model.version)
        except InputError:
            model.backend.check(model.version, reload=True)
            probe(model.session, model.card, model.version)


def _cause(error: Exception) -> str:
    return str(as_user_error(error) or f"{type(error).__name__}: {error}").partition("\n")[0][:400]


def _note(before: str | None, problem: str) -> str:
    """A problem is logged when it begins, and not each time that it is met."""
    if before is None:
        log.warning("%s", problem)
    return problem
