import runpy

import pytest
import yaml
from helpers import ROOT

validate = runpy.run_path(ROOT / "deploy" / "validate.py")
CHECKS = {"aws.yaml": validate["check_launcher"], "rayjob.yaml": validate["check_rayjob"]}


@pytest.mark.parametrize(
    ("name", "right", "wrong", "complaint"),
    [
        ("aws.yaml", "idle_timeout_minutes", "idle_minutes", "idle_minutes"),
        ("aws.yaml", "VolumeSize", "VolumeSise", "VolumeSise"),
        ("aws.yaml", "head_node_type: head", "head_node_type: top", "head_node_type"),
        ("aws.yaml", "127.0.0.1", "0.0.0.0", "public"),
        ("rayjob.yaml", "limits", "limit", "limit"),
        ("rayjob.yaml", "minReplicas: 1", "minReplicas: 9", "minReplicas"),
        ("rayjob.yaml", "mode: token", "mode: disabled", "token"),
    ],
)
def test_a_file_passes_until_it_is_spoilt(name, right, wrong, complaint):
    text = (ROOT / "deploy" / name).read_text()
    CHECKS[name](yaml.safe_load(text))
    with pytest.raises(Exception, match=complaint):
        CHECKS[name](yaml.safe_load(text.replace(right, wrong)))


def test_a_closed_schema_refuses_a_misspelt_key_at_any_depth():
    schema = {"properties": {"groups": {"items": {"properties": {"name": {}}}}}}
    closed, check = validate["closed"](schema), validate["jsonschema"].validate
    check({"groups": [{"name": "a"}]}, closed)
    with pytest.raises(Exception, match="nmae"):
        check({"groups": [{"nmae": "a"}]}, closed)
