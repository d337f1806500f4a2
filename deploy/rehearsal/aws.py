"""deploy/aws.sh from start to end, against a mock of AWS: make rehearse-aws.

Each instance that the mock starts becomes a host with an SSH server. `ray down` runs `ray stop` on
the head, which is safe only because that host can see no process but its own.
"""

import json
import shlex
import shutil
import signal
import subprocess
import sysconfig
from fnmatch import fnmatchcase

import boto3
from aws_mock import PORT
from network import ENVIRONMENT, HERE, HOME, ROOT, SUBNET, Checks, Host, isolate, shell, wait_until

IMAGE = "ami-1e749f67"  # one that moto knows
ENDPOINT = f"http://{SUBNET}.20:{PORT}"
ACCOUNT = {"AWS_ENDPOINT_URL": ENDPOINT}
KEYS = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
# With no network, pip on a node builds pacwire from the upload and finds the rest installed.
ON_NODES = ENVIRONMENT | ACCOUNT | KEYS | {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
LIBRARIES = f"{ON_NODES.pop('PYTHONPATH')}:{sysconfig.get_path('purelib')}"
ON_NODES["PATH"] = f"{HOME}/bin:{ENVIRONMENT['PATH']}"
# The user ubuntu is root under another name, so that it can read the installed software.
PASSWD = f"ubuntu:x:0:0::{HOME}:/bin/bash\nsshd:x:74:74::/var/empty:/bin/false\n"
STUDY = "--label failed --player site --learner logistic --protocol one-shot"
JOB = f"sh pacwire/deploy/aws.sh s3://results/run tradeoff 'my table.csv' {STUDY}"

check = Checks()


class Cloud:
    """The mock account, and a host for each of its running instances."""

    def __init__(self):
        self.host = Host("aws", 20, {})
        self.server = self.host.start(f"python {shlex.quote(str(HERE / 'aws_mock.py'))}")
        self.server.wait_for("Running on")
        shell(f"ip addr add {SUBNET}.1/24 dev bridge0")
        session = boto3.Session("dummy", "dummy", region_name="us-west-2")
        self.ec2, self.iam, self.s3, self.stacks = (
            session.client(name, endpoint_url=ENDPOINT)
            for name in ("ec2", "iam", "s3", "cloudformation")
        )
        self.s3.create_bucket(
            Bucket="results", CreateBucketConfiguration={"LocationConstraint": "us-west-2"}
        )
        self.nodes = {}
        self.files = {}  # what each node's home held when it was switched off
        self.attempts_to_leave = 0

    def instances(self):
        running = [{"Name": "instance-state-name", "Values": ["pending", "running"]}]
        found = self.ec2.describe_instances(Filters=running)["Reservations"]
        return {each["PrivateIpAddress"]: each for group in found for each in group["Instances"]}

    def follow(self, script, until=lambda: False):
        """Start and end hosts as the script's instances do, until it ends or `until` holds."""

        def keep_up():
            has_ended = script.process.poll() is not None
            instances = self.instances()
            for address in sorted(instances.keys() - self.nodes.keys()):
                self.nodes[address] = self._boot(address, instances[address]["KeyName"])
            for address in self.nodes.keys() - instances.keys():
                self._switch_off(self.nodes.pop(address))
            return has_ended or until()

        wait_until(keep_up, "aws.sh", every=1)

    def _boot(self, address, key_name):
        number = address.rpartition(".")[2]
        node = Host(f"node{number}", number, {})
        [key] = self.ec2.describe_key_pairs(KeyNames=[key_name], IncludePublicKey=True)["KeyPairs"]
        node.path("authorized_keys").write_text(key["PublicKey"])
        node.path("passwd").write_text(PASSWD)
        node.path("sshd_config").write_text(
            f"StrictModes no\nPidFile none\nAuthorizedKeysFile {HOME}/authorized_keys\n"
        )
        exports = [f"export {name}={shlex.quote(value)}" for name, value in ON_NODES.items()]
        # The shell that starts a Ray worker reads this too, and must keep Ray's own PYTHONPATH.
        exports.append(f'[ -n "$PYTHONPATH" ] || export PYTHONPATH={shlex.quote(LIBRARIES)}\n')
        node.path(".bashrc").write_text("\n".join(exports))
        node.start(f"""
            mkdir bin; for name in sudo cloud-init; do ln -s /bin/true bin/$name; done
            mount --bind passwd /etc/passwd
            mount -t tmpfs own /var; mkdir -m 755 /var/empty /run/sshd
            ssh-keygen -q -t ed25519 -N '' -f host_key
            exec "$(command -v sshd)" -D -e -f {HOME}/sshd_config -h {HOME}/host_key
        """)
        return node

    def _switch_off(self, node):
        self.files[node.address] = {path.name for path in node.path().rglob("*")}
        self.attempts_to_leave += node.attempts_to_leave()
        node.switch_off()

    def statements(self, address):
        """The statements of the policies that this instance has."""
        name = self.instances()[address]["IamInstanceProfile"]["Arn"].rpartition("/")[2]
        [role] = self.iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"]
        role = {"RoleName": role["RoleName"]}
        return [
            statement
            for policy in self.iam.list_role_policies(**role)["PolicyNames"]
            for statement in self.iam.get_role_policy(**role, PolicyName=policy)["PolicyDocument"][
                "Statement"
            ]
        ]

    def open_to(self, address):
        groups = [group["GroupId"] for group in self.instances()[address]["SecurityGroups"]]
        [group] = self.ec2.describe_security_groups(GroupIds=groups)["SecurityGroups"]
        rules = group["IpPermissions"]
        return [(rule["FromPort"], each["CidrIp"]) for rule in rules for each in rule["IpRanges"]]

    def requests_from(self, address):
        requests = map(json.loads, self.server.output.splitlines())
        return [request for request in requests if request["from"] == address]

    def leftovers(self):
        groups = self.ec2.describe_security_groups()["SecurityGroups"]
        return [
            *self.instances(),
            *self.ec2.describe_key_pairs()["KeyPairs"],
            *self.iam.list_roles()["Roles"],
            *self.iam.list_instance_profiles()["InstanceProfiles"],
            *self.stacks.describe_stacks()["Stacks"],
            *(group for group in groups if group["GroupName"] != "default"),
        ]


def allows(statements, request):
    """Whether a statement names the action and, for S3, the resource. Conditions are not judged."""
    return any(
        request["action"] in statement["Action"]
        and (
            "arn" not in request
            or any(fnmatchcase(request["arn"], pattern) for pattern in statement["Resource"])
        )
        for statement in statements
    )


def prepare_laptop():
    """A user's machine: a checkout with an image set and a stray table in it, and their table."""
    laptop = Host("laptop", 10, ACCOUNT | {"PACWIRE_SSH_FROM": f"{SUBNET}.10"})
    checkout = laptop.path("pacwire")
    large = shutil.ignore_patterns(".*", "build", "site", "__pycache__")
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=large)
    config = checkout / "deploy" / "aws.yaml"
    config.write_text(config.read_text().replace("ami-YOUR-UBUNTU-24-04", IMAGE))
    (checkout / "untracked.csv").write_text("name,diagnosis\n")
    shutil.copy(ROOT / "pacwire/worlds/sample_files/sites.csv", laptop.path("my table.csv"))
    return laptop


def rehearse_job(cloud, laptop):
    script = laptop.start(f"exec {JOB}", **KEYS)
    cloud.follow(script, until=lambda: len(cloud.nodes) == 2)
    if len(cloud.nodes) < 2:
        raise RuntimeError(f"aws.sh ended before a worker started:\n{script.printed}")
    head, worker = cloud.nodes
    rights = cloud.statements(head)
    check("only SSH is open, and only to us", cloud.open_to(head) == [(22, f"{laptop.address}/32")])
    check("the worker has no rights", cloud.statements(worker) == [])
    cloud.follow(script)
    script.finish()

    stored = [each["Key"] for each in cloud.s3.list_objects_v2(Bucket="results")["Contents"]]
    check("the job learns from the user's table, and reports", "run/report.html" in stored)
    check("it waited for the worker", "no CPUs" in script.printed)
    uploads = [("my table.csv" in cloud.files[node]) for node in (head, worker)]
    check("the table was copied to the head alone", uploads == [True, False])
    check(
        "the checkout's stray table was copied nowhere",
        not any("untracked.csv" in names for names in cloud.files.values()),
    )
    requests = cloud.requests_from(head)
    denied = {json.dumps(request) for request in requests if not allows(rights, request)}
    check(f"the head's policy names all its {len(requests)} requests", requests and not denied)
    print(*denied, sep="\n", end="")
    other = {"action": "s3:GetObject", "arn": "arn:aws:s3:::results/other"}
    check("it does not cover the rest of the bucket", not allows(rights, other))
    check("the worker asked AWS for nothing", not cloud.requests_from(worker))
    check("nothing is left in the account", not cloud.leftovers())


def rehearse_interruption(cloud, laptop):
    # A background process starts deaf to Ctrl-C, unless this one hears it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    script = laptop.start(f"exec {JOB}", **KEYS)
    cloud.follow(script, until=lambda: cloud.nodes)
    script.process.children()[0].send_signal(signal.SIGINT)
    cloud.follow(script)
    script.finish(status=130)
    check("nothing is left after Ctrl-C either", not cloud.leftovers())


def main():
    isolate("ssh", "sshd", "ssh-keygen", "rsync")
    subprocess.run(["cfn-lint", HERE.parent / "aws-access.yaml"], check=True, env=ENVIRONMENT)
    cloud = Cloud()
    laptop = prepare_laptop()
    refused = laptop.start(JOB).finish(status=2).printed
    check("with no credentials, one line says so", refused.count("\n") == 1 and "cred" in refused)
    rehearse_job(cloud, laptop)
    rehearse_interruption(cloud, laptop)
    check(
        "no host tried to reach an address outside the rehearsal",
        cloud.attempts_to_leave + laptop.attempts_to_leave() + cloud.host.attempts_to_leave() == 0,
    )
    check.exit()


if __name__ == "__main__":
    main()
