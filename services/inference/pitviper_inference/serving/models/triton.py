"""The Triton back end. Each promoted model has a name of its own there, so loading one cannot disturb another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from pitviper.arrays import Array
from pitviper.errors import InputError, LimitError, PitviperError, UnavailableError
from pitviper.registry.version import Version
from pitviper_inference.serving.models.backends import Session

_ANSWER_S = 10
_LOAD_S = 300
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # By default gRPC would wait up to two minutes before it tries a server that has come back.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.enable_http_proxy", 0),
]
_NO_ANSWER = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")


class Triton:
    name = "triton"
    #: Triton can batch only frames that are with it at the same time.
    lanes = 16

    def __init__(self, address: str) -> None:
        self._client = InferenceServerClient(address, channel_args=_CHANNEL)

    def open(self, version: Version, folder: Path) -> Session:
        self.check(version)
        return _Model(self._client, version.name)

    def open_int8(self, folder: Path) -> None:
        pass

    def check(self, version: Version | None, reload: bool = False) -> None:
        with _explained():
            if not self._client.is_server_live(client_timeout=_ANSWER_S):
                raise UnavailableError("Triton is not live")
            if version and reload:
                # Loading alone leaves a model whose files are unchanged as it is.
                self._client.unload_model(version.name, client_timeout=_LOAD_S)
            if version and (reload or not self._client.is_model_ready(version.name, client_timeout=_ANSWER_S)):
                self._client.load_model(version.name, client_timeout=_LOAD_S)

    def close(self, version: Version) -> None:
        with suppress(InferenceServerException):
            self._client.unload_model(version.name, client_timeout=_ANSWER_S)


class _Model:
    def __init__(self, client: InferenceServerClient, name: str) -> None:
        self._client, self._name = client, name

    def run(self, names: Sequence[str], feed: Mapping[str, Array], /) -> Sequence[Array]:
        inputs = [
            InferInput(name, list(batch.shape), "UINT8").set_data_from_numpy(batch) for name, batch in feed.items()
        ]
        with _explained(of_frame=True):
            result = self._client.infer(self._name, inputs, client_timeout=_ANSWER_S)
        return [result.as_numpy(name) for name in names]


@contextmanager
def _explained(of_frame: bool = False) -> Iterator[None]:
    try:
        yield
    except InferenceServerException as error:
        code, cause = str(error.status()).removeprefix("StatusCode."), str(error.message()).partition("\n")[0][:300]
        if "maximum queue size" in cause:
            raise LimitError("Triton's queue is full; try again") from None
        if code in _NO_ANSWER or (of_frame and code == "NOT_FOUND"):
            raise UnavailableError(f"Triton does not answer ({cause})") from None
        kind = InputError if of_frame and code == "INVALID_ARGUMENT" else PitviperError
        raise kind(f"Triton: {cause}") from None
