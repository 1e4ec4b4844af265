"""The programs that check the deployment files."""

import os
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.conftest import needs

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/voxgate"
REQUIRED = ("--set", "image.repository=registry.example/voxgate", "--set", "secret=voxgate-secrets")


def program(name):
    needs(shutil.which(name), f"needs {name}: see docs/deploying.md")
    return name


def attempt(name, *arguments, **options):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def output(name, *arguments, **options):
    result = attempt(name, *arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def rendered(*options):
    text = output("helm", "template", "voxgate", CHART, "--namespace", "voice", *REQUIRED, *options)
    return [document for document in yaml.safe_load_all(text) if document]


def of_kind(documents, kind):
    return {document["metadata"]["name"]: document for document in documents if document["kind"] == kind}


def compose_config(env_file):
    """Compose is a plug-in of Docker's, or a program by itself."""
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    clean = {name: os.environ[name] for name in ("PATH", "HOME")}
    return attempt(*command, "--env-file", env_file, "config", "--format", "json", cwd=ROOT, env=clean)
