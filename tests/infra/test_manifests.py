import json
import shlex
from importlib.metadata import version
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from pydantic import TypeAdapter
from ray.serve.schema import ServeDeploySchema
from typer.main import get_command

from hidetect.cli.main import build_app
from hidetect.cli.overrides import load_settings
from hidetect.cluster.serve_settings import ServeSettings
from hidetect.training.config import TrainConfig
from hidetect.web.gate import KEY_VARIABLE

ROOT = Path(__file__).parents[2]
MANIFESTS = {path.stem: yaml.safe_load(path.read_text()) for path in (ROOT / "infra/kubernetes").glob("*.yaml")}
RAY_MANIFESTS = sorted(MANIFESTS.keys() - {"network-policy"})
SERVE_CONFIGS = {
    "service": MANIFESTS["service"]["spec"]["serveConfigV2"],
    "serve_apps": (ROOT / "serve_apps/config.yaml").read_text(),
}


def cluster_of(name):
    spec = MANIFESTS[name]["spec"]
    return spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec


def pods_of(name):
    cluster = cluster_of(name)
    pods = [group["template"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]
    return pods + ([MANIFESTS[name]["spec"]["submitterPodTemplate"]] if name.endswith("job") else [])


@pytest.mark.parametrize("name", RAY_MANIFESTS)
def test_manifest_passes_kuberays_schema(name, shared):
    schema = shared / "schemas" / f"kuberay-1.7.0-{MANIFESTS[name]['kind'].lower()}.json"
    validator = jsonschema.Draft7Validator(json.loads(schema.read_text()))
    assert [error.message for error in validator.iter_errors(MANIFESTS[name])] == []
    assert not validator.is_valid({**MANIFESTS[name], "spec": {**MANIFESTS[name]["spec"], "typo": 1}})


def test_network_policy_passes_kubernetes_schema_and_keeps_outsiders_from_rays_ports():
    policy = MANIFESTS["network-policy"]
    kubernetes_validate.validate(policy, "1.33", strict=True)
    own, *others = policy["spec"]["ingress"]
    assert own == {"from": [{"podSelector": policy["spec"]["podSelector"]}]}
    for rule in others:
        allowed = {8265, 8000} if "kuberay-operator" in str(rule["from"]) else {8000, 8080}
        assert {port["port"] for port in rule["ports"]} <= allowed


@pytest.mark.parametrize("name", RAY_MANIFESTS)
def test_cluster_has_a_token_and_pods_under_the_policy(name):
    cluster = cluster_of(name)
    assert cluster["authOptions"]["mode"] == "token"
    assert cluster["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    selector = MANIFESTS["network-policy"]["spec"]["podSelector"]["matchLabels"]
    for pod in pods_of(name):
        assert selector.items() <= pod["metadata"]["labels"].items()
        (container,) = pod["spec"]["containers"]
        assert container["image"] == f"hidetect:{version('hidetect')}"
        assert all("value" not in variable for variable in container.get("env", ()))


def test_every_service_pod_has_the_api_key():
    for pod in pods_of("service"):
        assert KEY_VARIABLE in [variable["name"] for variable in pod["spec"]["containers"][0]["env"]]


@pytest.mark.parametrize("name", SERVE_CONFIGS)
def test_serve_config_passes_rays_schema_and_ours(name):
    (application,) = ServeDeploySchema.model_validate(yaml.safe_load(SERVE_CONFIGS[name])).applications
    module, _, function = application.import_path.partition(":")
    assert f"def {function}(" in (ROOT / f"{module.replace('.', '/')}.py").read_text()
    settings = {key: value for key, value in application.args.items() if key != "model"}
    assert TypeAdapter(ServeSettings).validate_python(settings, extra="forbid").subdivision.max_replicas > 1


@pytest.mark.parametrize("command", ["train", "scan"])
def test_job_runs_a_line_that_its_command_takes(command):
    _, script, *arguments = shlex.split(MANIFESTS[f"{command}-job"]["spec"]["entrypoint"])
    assert ROOT / script == ROOT / "jobs" / f"{command}.py"
    parsed = get_command(build_app((command,))).commands[command].make_context(command, arguments)
    assert parsed.params["out"].startswith("s3://")


def test_training_job_has_a_gpu_for_each_worker():
    overrides = [word for word in MANIFESTS["train-job"]["spec"]["entrypoint"].split() if "=" in word]
    workers = load_settings("train", TrainConfig, overrides).workers
    gpus = sum(
        group["replicas"]
        * int(group["template"]["spec"]["containers"][0]["resources"]["limits"].get("nvidia.com/gpu", 0))
        for group in cluster_of("train-job")["workerGroupSpecs"]
    )
    assert gpus == workers


def test_dockerfile_copies_only_what_exists_and_is_not_ignored():
    lines = (ROOT / "infra/Dockerfile").read_text().splitlines()
    copied = {source for line in lines if line.startswith("COPY ") for source in line.split()[1:-1]}
    ignore_rules = (ROOT / "infra/Dockerfile.dockerignore").read_text().splitlines()
    assert copied == {rule[1:] for rule in ignore_rules if rule.startswith("!")}
    assert [source for source in copied if not (ROOT / source).exists()] == []
