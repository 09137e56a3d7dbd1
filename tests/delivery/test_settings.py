"""How receivers are given, and that no complaint about one repeats its secret."""

import traceback

import pytest
from typer.testing import CliRunner

from pitviper.cli import app
from pitviper.errors import InputError
from pitviper_inference.serving import server
from pitviper_inference.serving.delivery.addresses import check_receivers

NOT_ASCII = "Plugh\u00e9"


@pytest.fixture
def receivers_of(monkeypatch, tmp_path):
    """The addresses by name, as far as the service gets before it would connect to any."""

    def read(*flags, config=None, **environment):
        specs = []
        monkeypatch.setattr(server, "serve", lambda spec, *_: specs.append(spec) or check_receivers(spec.delivery))
        (path := tmp_path / "serve.yaml").write_text(config or "")
        result = CliRunner().invoke(app, ["serve", "--config", path, *flags], env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert "Plugh" not in repr(specs[0]) + specs[0].model_dump_json()
        receivers = specs[0].delivery.receivers
        return {name: receiver.url and receiver.url.get_secret_value() for name, receiver in receivers.items()}

    return read


def test_flags_variables_and_the_file_add_up(receivers_of):
    first, second, third = (f"http://127.0.0.1:9/Plugh{number}" for number in range(3))
    config = f"delivery:\n  receivers:\n    webhook: {first}\n    pager: {{url_env: PAGER}}\n"
    found = receivers_of(
        "--webhook", second, "--webhook", third, config=config, PAGER=first, PITVIPER_MQTT="MQTT://me:Plugh@127.0.0.1:9"
    )
    assert found == {
        "webhook": first,
        "pager": None,
        "webhook-2": second,
        "webhook-3": third,
        "mqtt": "MQTT://me:Plugh@127.0.0.1:9",
    }
    assert receivers_of(PITVIPER_WEBHOOK="", PITVIPER_MQTT="") == {}


@pytest.mark.parametrize(
    ("flag", "url", "said"),
    [
        ("--webhook", "localhost/Plugh", "must begin with http://"),
        ("--webhook", "mqtt://localhost/Plugh", "must begin with http://"),
        ("--mqtt", "tcp://me:Plugh@localhost", "must begin with mqtt://"),
        ("--webhook", "http:///Plugh", "expected SCHEME://"),
        ("--webhook", "http://me:Plugh/x@localhost", "write / as %2F"),
        ("--webhook", "http://me:Plugh#x@localhost", "# as %23"),
        ("--webhook", "http://[Plugh/", "expected SCHEME://"),
        ("--webhook", "http://localhost:99999/Plugh", "expected SCHEME://"),
        ("--webhook", "http://localhost/Plugh\nHost: x", "no spaces or line breaks"),
        ("--mqtt", "mqtt://me:12/Plugh@localhost", "write / as %2F"),
        ("--mqtt", "mqtt://me:Plugh@localhost/a/+", "has no + or #"),
    ],
)
def test_a_wrong_address_is_refused_without_being_shown(receivers_of, flag, url, said):
    with pytest.raises(InputError) as caught:
        receivers_of(flag, url)
    assert said in str(caught.value)
    assert "Plugh" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("receivers", "said"),
    [
        ("Plugh", "delivery.receivers"),
        ("[http://localhost/Plugh]", "delivery.receivers"),
        ("{a: Plugh}", "must begin with"),
        ("{'http://localhost/Plugh': null}", "delivery.receivers"),
        ("{'http://localhost/Plugh': 'http://localhost'}", "a name is up to 64"),
        ("{a: {url: 'http://localhost', token: Plugh}}", "token: unknown key"),
        ("{a: {url: 'http://localhost', token_env: Plugh!}}", "token_env"),
        ("{a: {url: 'http://localhost', token_env: Plugh}}", "the variable that token_env names is not set"),
        ("{a: {url: 'http://localhost', token_env: ODD}}", "only printable ASCII"),
        ("{a: {url: 'mqtt://localhost', token_env: ODD}}", "token_env is for a webhook"),
        ("{a: {url: 'mqtt://localhost', password_env: ODD}}", "needs a user"),
        ("{a: {url_env: 'http://localhost/Plugh'}}", "url_env"),
        ("{a: {url_env: ODD}}", "receiver a: the address must begin with"),
        ("{a: {events: [started]}}", "either url or url_env"),
        ("{a: {url: 'http://localhost/Plugh', events: [drone]}}", "'started'"),
    ],
)
def test_a_wrong_receiver_in_the_file_is_refused_without_its_secret(receivers_of, receivers, said):
    with pytest.raises(InputError) as caught:
        receivers_of(config=f"delivery:\n  receivers: {receivers}\n", ODD=NOT_ASCII)
    assert said in str(caught.value)
    assert "Plugh" not in "".join(traceback.format_exception(caught.value))
