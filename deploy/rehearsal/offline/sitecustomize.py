"""Keeps every Ray process of a rehearsal from trying to reach an address outside it.

Ray asks the clouds' metadata addresses when its head starts, and finds a node's own address by
looking for a route to a public DNS server. This also counts calls to actors, for cluster.py.
Python imports this file from PYTHONPATH.
"""

import os
import socket
import sys
from importlib.machinery import PathFinder


def ask_no_cloud(usage_lib):
    usage_lib.get_cloud_from_metadata_requests = lambda: "unknown"


def use_host_name(services):
    services.node_ip_address_from_perspective = lambda _: socket.gethostbyname(socket.gethostname())


def note_calls(actor):
    """Write a line with the actor's class to the file PACWIRE_CALLS, for each call."""
    if not (path := os.environ.get("PACWIRE_CALLS")):
        return
    call = actor.ActorHandle._actor_method_call

    def note_and_call(handle, *args, **kwargs):
        with open(path, "a") as file:  # noqa: PTH123
            print(handle._ray_actor_creation_function_descriptor.class_name, file=file)
        return call(handle, *args, **kwargs)

    actor.ActorHandle._actor_method_call = note_and_call


CHANGES = {
    "ray._common.usage.usage_lib": ask_no_cloud,
    "ray._private.services": use_host_name,
    "ray.actor": note_calls,
}


class ChangeOnImport:
    def find_spec(self, name, path, target=None):
        if name not in CHANGES:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_change(module):
            execute(module)
            CHANGES[name](module)

        spec.loader.exec_module = execute_and_change
        return spec


sys.meta_path.insert(0, ChangeOnImport())
