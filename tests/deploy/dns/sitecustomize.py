"""Stands in for a cluster's DNS in the processes that `pods.py` starts. It knows no other names."""

import json
import os
import socket
from pathlib import Path

_getaddrinfo = socket.getaddrinfo


def getaddrinfo(host, *arguments, **options):
    hosts = json.loads(Path(os.environ["TEST_HOSTS"]).read_text())
    addresses = [host] if host.startswith("127.") else hosts.get(host)
    if not addresses:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return [found for address in addresses for found in _getaddrinfo(address, *arguments, **options)]


socket.getaddrinfo = getaddrinfo
