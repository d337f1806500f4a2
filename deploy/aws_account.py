"""The steps of aws.sh that use your AWS account: aws_account.py check|create|delete FOLDER ...

FOLDER holds one run's files. Its name is that of the cluster, the stack and the key pair.
"""

import ipaddress
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import boto3
import yaml
from botocore.exceptions import BotoCoreError, ClientError, WaiterError
from uploads import Refused, plan_job, stage

HERE = Path(__file__).parent
HOURS = 4
WHAT_IS_MY_ADDRESS = "https://checkip.amazonaws.com"
POLLING = {"Delay": 5, "MaxAttempts": 240}
# The characters left out of a key would be wildcards or variables in a policy, or part a list.
S3_URI = re.compile(r"s3://(?P<bucket>[a-z0-9.-]+)(?:/(?P<key>[^*?$,]*?))?/*")


def check(folder, out, *arguments):
    """Find what is wrong before anything is made or billed, and prepare the run's folder."""
    config = yaml.safe_load((HERE / "aws.yaml").read_text())
    job = plan_job(out, arguments)
    aws = session(config)
    region = aws.region_name
    parameters = s3_rights(job, aws.get_partition_for_region(region))
    images = {node["ImageId"] for node in node_configs(config).values()}
    if any("YOUR" in image for image in images):
        raise Refused(f"Set both ImageId in {HERE / 'aws.yaml'} to Ubuntu 24.04 in {region}.")
    if aws.get_credentials() is None:
        raise Refused("There are no AWS credentials. Run `aws configure`, or set AWS_PROFILE.")
    list_s3(aws, out)
    for uri in job.uris + job.site_uris:
        if not list_s3(aws, uri):
            raise Refused(f"There is nothing at {uri}.")
    workers = node_configs(config)
    del workers[config["head_node_type"]]
    parameters["WorkerTypes"] = ",".join(node["InstanceType"] for node in workers.values())
    parameters["Vpc"] = find_vpc(aws, config)
    parameters["SshFrom"] = ssh_source()
    stage(job, folder)
    (folder / "plan.json").write_text(json.dumps({"config": config, "parameters": parameters}))
    for path in job.files.values():
        print(f"The head node will get a copy of {path}.")


def session(config):
    return boto3.Session(region_name=config["provider"]["region"])


def node_configs(config):
    return {name: kind["node_config"] for name, kind in config["available_node_types"].items()}


def split_uri(uri):
    if not (found := S3_URI.fullmatch(uri)):
        # It is not shown, as it may hold keys.
        raise Refused(
            "Write each URI as s3://BUCKET/PATH, with no keys and none of * ? $ or a comma. "
            "The cluster gets its own rights to it."
        )
    return found["bucket"], found["key"] or ""


def list_s3(aws, uri):
    bucket, key = split_uri(uri)
    try:
        return aws.client("s3").list_objects_v2(Bucket=bucket, Prefix=key, MaxKeys=1)["KeyCount"]
    except ClientError as error:
        raise Refused(f"Cannot list {uri}: {error.response['Error']['Message']}") from None


def s3_rights(job, partition):
    """The parameters of aws-access.yaml that say which buckets and objects the job uses."""

    def buckets(uris):
        return ",".join(sorted({f"arn:{partition}:s3:::{split_uri(uri)[0]}" for uri in uris}))

    def objects(uris):
        paths = ["/".join(split_uri(uri)).rstrip("/") for uri in uris]
        return ",".join(f"arn:{partition}:s3:::{path}{end}" for path in paths for end in ("", "/*"))

    return {
        "Buckets": buckets([job.out, *job.uris]),
        "Written": objects([job.out]),
        "Read": objects([job.out, *job.uris]),
        "SiteBuckets": buckets(job.site_uris),
        "SiteTables": objects(job.site_uris),
        "WorkersRead": "true" if job.site_uris else "false",
    }


def find_vpc(aws, config):
    ec2 = aws.client("ec2")
    if subnets := node_configs(config)[config["head_node_type"]].get("SubnetIds"):
        return ec2.describe_subnets(SubnetIds=subnets)["Subnets"][0]["VpcId"]
    if default := ec2.describe_vpcs(Filters=[{"Name": "is-default", "Values": ["true"]}])["Vpcs"]:
        return default[0]["VpcId"]
    raise Refused(f"{aws.region_name} has no default VPC. Give each node SubnetIds in aws.yaml.")


def ssh_source():
    """The addresses from which SSH is let in: by default, only this machine's public one."""
    try:
        if not (source := os.environ.get("PACWIRE_SSH_FROM")):
            with urlopen(WHAT_IS_MY_ADDRESS, timeout=10) as answer:
                source = answer.read().decode()
        return str(ipaddress.IPv4Network(source.strip()))
    except (OSError, ValueError) as error:
        raise Refused(
            "Set PACWIRE_SSH_FROM to this machine's public address, or to a range such as "
            f"203.0.113.0/24 ({error})."
        ) from None


def create(folder):
    """Make the key pair and the stack, and write the launcher's configuration that uses them."""
    plan = json.loads((folder / "plan.json").read_text())
    aws = session(plan["config"])
    subprocess.run(["ssh-keygen", "-q", "-t", "rsa", "-N", "", "-f", folder / "key"], check=True)
    public_key = (folder / "key.pub").read_bytes()
    aws.client("ec2").import_key_pair(KeyName=folder.name, PublicKeyMaterial=public_key)
    print(f"Making the roles and the firewall of {folder.name}.", flush=True)
    stacks = aws.client("cloudformation")
    stacks.create_stack(
        StackName=folder.name,
        TemplateBody=(HERE / "aws-access.yaml").read_text(),
        Parameters=[
            {"ParameterKey": key, "ParameterValue": value}
            for key, value in plan["parameters"].items()
        ],
        Capabilities=["CAPABILITY_IAM"],
    )
    wait_for_stack(stacks, folder.name, "stack_create_complete")
    [stack] = stacks.describe_stacks(StackName=folder.name)["Stacks"]
    made = {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
    config = launcher_config(plan["config"], folder, made, int(time.time()) + HOURS * 3600)
    (folder / "aws.yaml").write_text(yaml.safe_dump(config))


def wait_for_stack(stacks, name, state):
    try:
        stacks.get_waiter(state).wait(StackName=name, WaiterConfig=POLLING)
    except WaiterError as error:
        events = stacks.describe_stack_events(StackName=name)["StackEvents"]  # the latest first
        failed = [event for event in events if event["ResourceStatus"].endswith("FAILED")]
        cause = failed[-1].get("ResourceStatusReason") if failed else error
        raise Refused(f"The stack {name} failed: {cause}") from None


def launcher_config(config, folder, made, deadline):
    """Left to itself, the launcher would give the head all of EC2 and S3, and open SSH to all."""
    config["cluster_name"] = folder.name
    config["auth"]["ssh_private_key"] = str(folder / "key")
    config["file_mounts"]["~/pacwire"] = str(folder / "pacwire")
    for name, node in node_configs(config).items():
        profile = "HeadProfile" if name == config["head_node_type"] else "WorkerProfile"
        node["IamInstanceProfile"] = {"Arn": made[profile]}
        node["SecurityGroupIds"] = [made["Firewall"]]
        node["KeyName"] = folder.name
        node["UserData"] = node["UserData"].replace("DEADLINE", str(deadline))
    return config


def delete(folder):
    """End any instance that is left, and remove what `create` made. It can be repeated."""
    aws = session(json.loads((folder / "plan.json").read_text())["config"])
    ec2 = aws.resource("ec2")
    ours = [{"Name": "tag:ray-cluster-name", "Values": [folder.name]}]
    if instances := [instance.id for instance in ec2.instances.filter(Filters=ours)]:
        ec2.meta.client.terminate_instances(InstanceIds=instances)
        # A firewall cannot be deleted while an instance uses it.
        ended = ec2.meta.client.get_waiter("instance_terminated")
        ended.wait(InstanceIds=instances, WaiterConfig=POLLING)
    ec2.meta.client.delete_key_pair(KeyName=folder.name)
    stacks = aws.client("cloudformation")
    stacks.delete_stack(StackName=folder.name)
    wait_for_stack(stacks, folder.name, "stack_delete_complete")


def main(step, folder, *arguments):
    try:
        {"check": check, "create": create, "delete": delete}[step](Path(folder), *arguments)
    except (Refused, BotoCoreError, ClientError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
