"""Check the deploy files against their schemas, offline: python deploy/validate.py [CRD].

CRD is KubeRay's ray.io_rayjobs.yaml. Without it, only the RayJob's pods meet a schema.
"""

import json
import sys
from importlib.metadata import distribution
from pathlib import Path

import botocore.session
import jsonschema
import kubernetes_validate
import yaml
from botocore.validate import validate_parameters

HERE = Path(__file__).parent
KUBERNETES = "1.31"


def require(condition, message):
    if not condition:
        raise ValueError(message)


def check_launcher(config):
    schema = distribution("ray").locate_file("ray/autoscaler/ray-schema.json")
    jsonschema.validate(config, json.loads(schema.read_text()))
    # Ray's schema lets anything into node_config, which goes to EC2's RunInstances.
    ec2 = botocore.session.get_session().get_service_model("ec2")
    for kind in config["available_node_types"].values():
        request = kind["node_config"] | {"MinCount": 1, "MaxCount": 1}
        validate_parameters(request, ec2.operation_model("RunInstances").input_shape)
        ends = request.get("InstanceInitiatedShutdownBehavior") == "terminate"
        require(ends and "shutdown -h +" in request.get("UserData", ""), "a node has no time limit")
    require(config["head_node_type"] in config["available_node_types"], "no such head_node_type")
    head = config["head_start_ray_commands"][-1]
    require("--dashboard-host=127.0.0.1" in head, "the dashboard is public")
    require("RAY_AUTH_MODE=token" in head, "the head takes no token")


def check_rayjob(job, crd=None):
    cluster = job["spec"]["rayClusterSpec"]
    for group in cluster["headGroupSpec"], *cluster["workerGroupSpecs"]:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
        kubernetes_validate.validate(pod, KUBERNETES, strict=True)
        require(group.get("minReplicas", 0) <= group.get("maxReplicas", 0), "too many minReplicas")
    pins = (HERE.parent / "constraints.txt").read_text().split()
    require(f"ray=={cluster['rayVersion']}" in pins, "rayVersion is not the image's")
    require(cluster["authOptions"]["mode"] == "token", "the cluster takes no token")
    require(cluster["autoscalerOptions"].get("version") == "v2", "the autoscaler is not v2")
    require(job["spec"]["shutdownAfterJobFinishes"], "the cluster outlives the job")
    require(job["spec"].get("activeDeadlineSeconds"), "the job has no deadline")
    if crd:
        [v1] = [each for each in crd["spec"]["versions"] if each["name"] == "v1"]
        jsonschema.validate(job, closed(v1["schema"]["openAPIV3Schema"]))


def closed(schema):
    """The schema, refusing keys that it does not list. Otherwise a misspelt key would pass."""
    if "properties" in schema:
        inner = {name: closed(each) for name, each in schema["properties"].items()}
        return {"additionalProperties": False, **schema, "properties": inner}
    return schema | {"items": closed(schema["items"])} if "items" in schema else schema


def read(path):
    return yaml.safe_load(Path(path).read_text())


if __name__ == "__main__":
    crd = read(sys.argv[1]) if sys.argv[1:] else None
    check_launcher(read(HERE / "aws.yaml"))
    check_rayjob(read(HERE / "rayjob.yaml"), crd)
    print("aws.yaml is valid.", "rayjob.yaml is valid." if crd else "rayjob.yaml's pods are valid.")
