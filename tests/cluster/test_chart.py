"""What the chart renders. test_cluster.py installs it."""

import base64
import json
import subprocess

import pytest
import yaml

from pitviper.specs.serve import ServeSpec
from tests.cluster.chart import (
    CHART,
    CPU,
    EVERYTHING,
    NO_CLUSTER,
    PLATFORMS,
    ROOT,
    containers,
    pods,
    rendered,
    template,
    variables,
)
from tests.programs import program

pytestmark = pytest.mark.conda

OPERATOR = "--api-versions=monitoring.coreos.com/v1"
GKE_CARD, INSTANCE_TYPE = "cloud.google.com/gke-accelerator", "node.kubernetes.io/instance-type"
MODEL = "--set=inference.model=s3://pitviper/model"


def cards(pod):
    """The cards of the nodes that a pod is pinned to, and the containers that take one."""
    terms = pod.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    names = terms["nodeSelectorTerms"][0]["matchExpressions"][0]["values"] if terms else []
    takers = [
        name for name, container in containers(pod).items() if "nvidia.com/gpu" in container["resources"]["limits"]
    ]
    return {name.split("-")[1] for name in names}, takers


def test_the_plain_manifests_are_in_step_and_hold_no_secret():
    command = [ROOT / "deploy/k8s/render.sh", program("helm", "kubernetes")]
    fresh = subprocess.run(command, env=NO_CLUSTER, capture_output=True, text=True, check=True).stdout
    assert fresh == (ROOT / "deploy/k8s/pitviper.yaml").read_text(), "run `make manifests`"
    kinds = {resource["kind"] for resource in yaml.load_all(fresh, yaml.CSafeLoader) if resource}
    assert "Deployment" in kinds
    assert "Secret" not in kinds


def test_training_and_flux_get_an_a100_serving_and_engines_a_t4_and_all_else_no_card():
    found = {name.partition("-")[0]: cards(pod) for name, pod in pods(rendered(MODEL)).items()}
    on_gpus = {name: placed for name, placed in found.items() if placed != (set(), [])}
    assert on_gpus == {
        **dict.fromkeys(("trainer", "yolo", "rfdetr", "detectron2", "flux"), ({"A100"}, ["worker"])),
        "tensorrt": ({"T4"}, ["worker"]),
        "inference": ({"T4"}, ["triton"]),
        "promote": ({"T4"}, ["engine"]),
    }


def test_the_cpu_values_ask_for_no_card_and_serve_onnx_in_process():
    found = pods(rendered(CPU, MODEL))
    assert all(cards(pod) == (set(), []) and "tolerations" not in pod for pod in found.values())
    assert not {"flux", "tensorrt"} & set(found)
    (promotion,) = (pod for name, pod in found.items() if name.startswith("promote"))
    for pod, word in ((found["inference"], "--triton"), (promotion, "--engine")):
        (only,) = (container for name, container in containers(pod).items() if name != "registry")
        assert not any(argument.startswith(word) for argument in only["args"])


def test_the_shipped_detector_needs_no_job_unless_it_is_to_have_an_engine():
    assert "Job" not in rendered()
    assert "Job" not in rendered(CPU)
    found = pods(rendered("--set=inference.model=shipped"))
    (promotion,) = (pod for name, pod in found.items() if name.startswith("promote"))
    first_arguments = {name: container["args"][0] for name, container in containers(promotion).items()}
    assert first_arguments == {"engine": "shipped", "promote": "shipped"}


def test_each_pod_gets_only_the_secrets_that_it_needs():
    found = {name.partition("-")[0]: pod for name, pod in pods(rendered(EVERYTHING)).items()}

    def holders(text):
        return {name for name, pod in found.items() if text in json.dumps(pod)}

    assert holders("serviceAccountToken") == holders('"serviceAccountName": "pitviper-api"') == {"api"}
    assert holders("PITVIPER_TOKEN") == {"api", "driver", "inference", "cameras", "test"}
    assert holders("tls.key") == {"api", "inference", "cameras"}
    assert holders("camera-passwords") == {"cameras"}
    assert holders("receiver-addresses") == {"cameras", "inference"}
    assert holders('"hub"') == {"photos", "flux", "analyzer", "trainer", "yolo", "rfdetr", "detectron2"}
    for pod in found.values():
        assert pod["automountServiceAccountToken"] is False
        assert all(container["securityContext"]["readOnlyRootFilesystem"] for container in containers(pod).values())


@pytest.mark.parametrize(
    ("options", "secret"),
    [((), "pitviper-tls"), (("--set=tls.secretName=mine",), "mine"), (("--set=tls.allowPlaintext=true",), None)],
)
def test_the_token_travels_in_clear_only_if_the_values_allow_it(options, secret):
    objects = rendered(*options)
    found = pods(objects)
    assert ("tls" in objects["Secret"]) == (secret == "pitviper-tls")
    for name in ("api", "inference"):
        assert ("PITVIPER_ALLOW_PLAINTEXT" in variables(containers(found[name])[name])) == (secret is None)
        secrets = [volume["secret"]["secretName"] for volume in found[name]["volumes"] if "secret" in volume]
        assert secrets == ([secret] if secret else [])
    server = variables(containers(found["driver"])["worker"])["PITVIPER_SERVER"]
    assert server.startswith("grpcs://" if secret else "grpc://")


def test_the_charts_certificate_names_the_services_and_what_clients_dial(tmp_path):
    secret = rendered("--namespace=thermal", "--set=tls.extraNames={live.example.com,192.0.2.7}")["Secret"]["tls"]
    for name in ("ca.crt", "tls.crt"):
        (tmp_path / name).write_bytes(base64.b64decode(secret["data"][name]))

    def is_valid(*for_name):
        command = [program("openssl"), "verify", "-x509_strict", "-purpose", "sslserver", "-CAfile", "ca.crt"]
        done = subprocess.run([*command, *for_name, "tls.crt"], cwd=tmp_path, capture_output=True, check=False)
        return done.returncode == 0

    hosts = ("pitviper-api", "pitviper-inference", "pitviper-cameras.thermal.svc", "localhost", "live.example.com")
    assert all(is_valid("-verify_hostname", host) for host in hosts)
    assert all(is_valid("-verify_ip", address) for address in ("127.0.0.1", "192.0.2.7"))
    assert not is_valid("-verify_hostname", "other.example.com")


@pytest.mark.parametrize(
    ("platform", "trainer_node", "serving_node"),
    [
        ("gke", {GKE_CARD: "nvidia-a100-80gb"}, {GKE_CARD: "nvidia-tesla-t4"}),
        ("eks", {INSTANCE_TYPE: "p4d.24xlarge"}, {INSTANCE_TYPE: "g4dn.xlarge"}),
        ("k3s", {}, {}),
    ],
)
def test_each_platforms_values_fit_its_nodes_with_and_without_gpus(platform, trainer_node, serving_node):
    def fits(pod, labels):
        required = pod.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
        return not required or selects(required["nodeSelectorTerms"][0], labels)

    found = pods(rendered(PLATFORMS[platform]))
    assert fits(found["trainer"], trainer_node)
    assert fits(found["inference"], serving_node)
    assert found["trainer"].get("runtimeClassName") == ("nvidia" if platform == "k3s" else None)
    for pod in pods(rendered(PLATFORMS[platform], CPU)).values():
        assert (cards(pod), pod.get("runtimeClassName")) == ((set(), []), None)


def test_every_volume_names_its_class_on_eks():
    objects = rendered(PLATFORMS["eks"], "--set=inference.cameraPod=true")
    claims = [
        *objects["PersistentVolumeClaim"].values(),
        *objects["StatefulSet"]["minio"]["spec"]["volumeClaimTemplates"],
    ]
    assert [claim["spec"]["storageClassName"] for claim in claims] == ["gp2", "gp2"]


def test_the_cameras_alarms_outlive_their_pod_and_reach_their_receivers(tmp_path):
    objects = rendered(EVERYTHING)
    found, claim = pods(objects), objects["PersistentVolumeClaim"]["state"]["metadata"]
    volumes, settings = {}, {}
    for name in ("cameras", "inference"):
        service = containers(found[name])["inference"]
        mounts = {mount["mountPath"]: mount["name"] for mount in service["volumeMounts"]}
        state = mounts[variables(service)["PITVIPER_STATE"]]
        (volumes[name],) = (volume for volume in found[name]["volumes"] if volume["name"] == state)
        (tmp_path / "serve.yaml").write_text(objects["ConfigMap"][name]["data"]["serve.yaml"])
        settings[name] = ServeSpec.from_yaml(tmp_path / "serve.yaml")
        assert list(settings[name].delivery.receivers) == ["tower"]
        assert passes(objects, "egress", found[name]["labels"], None, 8123)
    assert volumes["cameras"]["persistentVolumeClaim"]["claimName"] == claim["name"]
    assert claim["annotations"]["helm.sh/resource-policy"] == "keep"
    assert "emptyDir" in volumes["inference"]
    assert (settings["cameras"].history.max_mb, settings["inference"].history.max_mb) == (2_000_000, 1000)
    assert settings["cameras"].delivery.name == "default-pitviper" != settings["inference"].delivery.name


def test_trainers_have_shared_memory_and_the_model_cache():
    objects = rendered(EVERYTHING)
    trainer = pods(objects)["yolo"]
    volumes = {volume["name"]: volume for volume in trainer["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in trainer["containers"][0]["volumeMounts"]}
    assert mounted["/dev/shm"]["emptyDir"] == {"medium": "Memory", "sizeLimit": "8Gi"}
    settings = variables(trainer["containers"][0])
    weights = f"{settings['PITVIPER_CACHE']}/weights"
    assert settings["HF_HOME"].startswith(f"{weights}/")
    claim = objects["PersistentVolumeClaim"]["models"]["metadata"]
    assert mounted[weights]["persistentVolumeClaim"]["claimName"] == claim["name"]
    assert claim["annotations"]["helm.sh/resource-policy"] == "keep"
    # Helm prints a number of a million or more as 2.592e+06.
    assert objects["PodTemplate"]["yolo"]["metadata"]["annotations"]["pitviper/keep-seconds"] == "2592000"


@pytest.mark.parametrize(
    ("options", "endpoint", "repository"),
    [
        ((), "http://pitviper-minio:9000", "s3://http://pitviper-minio:9000/pitviper/registry/triton"),
        ((EVERYTHING,), "https://s3.example.com:443", "s3://https://s3.example.com:443/thermal/registry/triton"),
        (("--set=minio.enabled=false,s3.iam=true",), None, "s3://pitviper/registry/triton"),
    ],
)
def test_triton_and_the_service_share_one_store(options, endpoint, repository):
    found = containers(pods(rendered(*options))["inference"])
    assert f"--model-repository={repository}" in found["triton"]["args"]
    assert variables(found["inference"]).get("PITVIPER_S3_ENDPOINT") == endpoint
    assert ("AWS_ACCESS_KEY_ID" in variables(found["triton"])) == (endpoint is not None)


def test_cameras_are_read_by_one_pod_outside_the_autoscaler():
    objects = rendered(EVERYTHING)
    settings = {
        name: yaml.safe_load(objects["ConfigMap"][name]["data"]["serve.yaml"])
        for name in objects["Deployment"].keys() - {"api"}
    }
    assert list(settings["cameras"]["cameras"]) == ["north"]
    assert "cameras" not in settings["inference"]
    assert objects["Deployment"]["cameras"]["spec"]["replicas"] == 1
    assert "replicas" not in objects["Deployment"]["inference"]["spec"], "an upgrade would undo the autoscaler's work"
    assert list(objects["HorizontalPodAutoscaler"]) == ["inference"]


def test_a_model_is_promoted_again_only_when_its_job_changes():
    def name(*options):
        return set(rendered(MODEL, *options)["Job"])

    assert name() == name("--set=api.replicas=3")
    assert name() != name("--set=inference.model=s3://pitviper/other")
    assert name() != name("--set-string=image.tag=2")


def selects(selector, labels):
    terms = selector.get("matchExpressions", ())
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(term["key"]) in term["values"] for term in terms
    )


def passes(objects, direction, pod, other, port):
    """Kubernetes' rule for network policies, for a pod of the namespace or, with None, for an unknown address."""
    side, policies = ("from" if direction == "ingress" else "to"), objects["NetworkPolicy"].values()
    specs = [policy["spec"] for policy in policies if selects(policy["spec"]["podSelector"], pod)]
    specs = [spec for spec in specs if direction.title() in spec["policyTypes"]]
    return not specs or any(
        port in [allowed["port"] for allowed in rule.get("ports", [{"port": port}])]
        and (
            side not in rule
            or any(other and "podSelector" in peer and selects(peer["podSelector"], other) for peer in rule[side])
        )
        for spec in specs
        for rule in spec.get(direction, ())
    )


@pytest.mark.parametrize(
    ("source", "target", "port", "allowed"),
    [
        *((source, "minio", 9000, True) for source in ("api", "render", "driver", "inference")),
        ("driver", "api", 50051, True),
        ("test", "inference", 8080, True),
        ("neighbour", "api", 50051, True),
        ("neighbour", "inference", 50051, True),
        ("neighbour", "minio", 9000, False),
        ("neighbour", "inference", 8001, False),
        ("neighbour", "render", 80, False),
        ("outside", "api", 50051, False),
        ("api", "outside", 6443, True),
        ("flux", "outside", 443, True),
        ("render", "outside", 53, True),
        ("render", "outside", 443, False),
        ("inference", "outside", 443, False),
    ],
)
def test_network_policies(source, target, port, allowed):
    objects = rendered()
    labels = {name: pod["labels"] for name, pod in pods(objects).items()} | {"neighbour": {"a": "b"}, "outside": None}
    source, target = labels[source], labels[target]
    leaves = source is None or passes(objects, "egress", source, target, port)
    assert (leaves and (target is None or passes(objects, "ingress", target, source, port))) == allowed


def test_monitoring_ships_unchanged_with_or_without_the_operator():
    rules = yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())
    plain, operated = rendered(), rendered(EVERYTHING, OPERATOR)
    assert not {"PodMonitor", "PrometheusRule"} & set(plain)
    assert yaml.safe_load(plain["ConfigMap"]["alerts"]["data"]["alerts.yaml"]) == rules
    assert operated["PrometheusRule"]["alerts"]["spec"] == rules
    dashboards = {f"pitviper-{path.name}": path.read_text() for path in (CHART / "monitoring").glob("*.json")}
    assert dashboards
    assert plain["ConfigMap"]["dashboards"]["data"] == dashboards

    scraped = set()
    for monitor in operated["PodMonitor"].values():
        assert monitor["metadata"]["labels"]["release"] == "prometheus"
        for name, pod in pods(operated).items():
            if selects(monitor["spec"]["selector"], pod["labels"]):
                offered = {
                    port["name"] for container in containers(pod).values() for port in container.get("ports", ())
                }
                assert {endpoint["port"] for endpoint in monitor["spec"]["podMetricsEndpoints"]} <= offered
                scraped.add(name)
    assert scraped == {"api", "inference", "cameras"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("image.registry=", "set image.registry"),
        ("image.registry=https://registry.example.com", "/image/registry"),
        ("api.replica=3", "'replica' not allowed"),
        ("workers.rendr.cpu=2", "'rendr' not allowed"),
        ("workers.render.memory=512m", "/workers/render/memory"),
        ("workers.render.pool=spot", 'there is no pool "spot"'),
        ("pools.general.label=zone", "needs both"),
        ("s3.endpoint=https://s3.example.com", "set minio.enabled to false"),
        ("minio.enabled=false", "needs either s3.existingSecret or s3.iam"),
        ("ingress.api.host=a.example.com", "set ingress.tlsSecret"),
        ("ingress.api.host=a.example.com,ingress.tlsSecret=t", "does not trust the chart's own"),
        ("ingress.api.host=a.example.com,ingress.tlsSecret=t,tls.secretName=t", "networkPolicy.clients"),
        ("inference.serviceType=LoadBalancer,tls.allowPlaintext=true", "set tls.allowPlaintext to false"),
        ("inference.delivery.receivers.a.url=mqtt://me:hunter2@broker.example.com", "holds a password"),
        ("inference.delivery.receivers.a.url_env=A", "needs inference.deliverySecret"),
        ("inference.model=s3://elsewhere/model", "must begin with s3://pitviper/"),
        ("inference.cameras.a.source=rtsp://viewer:hunter2@camera.example.com/1", "holds a password"),
    ],
)
def test_values_that_cannot_work_are_refused_by_name(setting, message):
    done = template(f"--set={setting}")
    assert done.returncode != 0
    assert message in done.stderr
    assert "hunter2" not in done.stderr


def test_the_longest_release_name_leaves_room_in_every_name():
    objects = rendered(MODEL, release="a" * 31)
    assert max(len(resource["metadata"]["name"]) for kind in objects.values() for resource in kind.values()) <= 63
    # A StatefulSet's name goes into a label, with a hash of 11 characters.
    assert len(objects["StatefulSet"]["minio"]["metadata"]["name"]) <= 52
    assert "choose a shorter one" in template(release="a" * 32).stderr
