"""moto, changed to hand out the rehearsal's addresses and to note every request it gets.

moto's own addresses are random public ones, to which the launcher must never be sent.
"""

import itertools
import json
import socket
from io import BytesIO

from moto.ec2.models import elastic_network_interfaces, instances, subnets
from moto.server import DomainDispatcherApplication, create_backend_app
from network import SUBNET
from werkzeug import Request, run_simple

PORT = 5000
numbers = itertools.count(101)
addresses = []
moto = DomainDispatcherApplication(create_backend_app)


def new_address(*_, **__):
    addresses.append(f"{SUBNET}.{next(numbers)}")
    return addresses[-1]


def latest_address(*_, **__):
    return addresses[-1]


def s3_action(request):
    """The name by which a policy allows this request."""
    if "/" not in request.path.strip("/"):
        return "s3:ListBucket" if request.method in ("GET", "HEAD") else "s3:ChangeBucket"
    verbs = {"GET": "Get", "HEAD": "Get", "PUT": "Put", "POST": "Put", "DELETE": "Delete"}
    return f"s3:{verbs[request.method]}Object"


@Request.application
def note_and_answer(request):
    request.environ["wsgi.input"] = BytesIO(request.get_data())
    service = request.headers["Authorization"].split("/")[3]
    noted = {"from": request.remote_addr, "action": f"{service}:{request.values.get('Action')}"}
    if service == "s3":
        noted |= {"action": s3_action(request), "arn": f"arn:aws:s3:::{request.path.strip('/')}"}
    print(json.dumps(noted), flush=True)
    return moto


if __name__ == "__main__":
    subnets.Subnet.get_available_subnet_ip = new_address
    elastic_network_interfaces.random_public_ip = latest_address
    elastic_network_interfaces.random_private_ip = latest_address
    instances.random_private_ip = latest_address
    run_simple(socket.gethostbyname(socket.gethostname()), PORT, note_and_answer, threaded=True)
