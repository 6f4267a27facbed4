"""Prints the offline bundle's bill of materials, as CycloneDX 1.5 JSON.

It is read off the bundle and the build, so no list has to be kept by hand.
"""

import argparse
import hashlib
import json
import platform
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

Component = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
FIELDS = "${Package} ${Version} ${Architecture}\n"


def run(*command: str | Path, check: bool = True) -> list[str]:
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout.splitlines()


def component(name: str, version: str, purl: str, form: str) -> Component:
    """`form` says how the bundle holds it."""
    return {
        "type": "library",
        "name": name,
        "version": version,
        "purl": purl,
        "properties": [{"name": "smgate:form", "value": form}],
    }


def debian_component(fields: str, form: str) -> Component:
    name, version, architecture = fields.split()
    system = platform.freedesktop_os_release()
    if name.startswith("smgate"):
        purl = f"pkg:generic/{name}@{quote(version)}?arch={architecture}"
    else:
        purl = (
            f"pkg:deb/{system['ID']}/{quote(name)}@{quote(version)}"
            f"?arch={architecture}&distro={system['ID']}-{system['VERSION_ID']}"
        )
    return component(name, version, purl, form)


def packages(folder: Path) -> Iterator[Component]:
    for file in sorted(folder.glob("*.deb")):
        (fields,) = run("dpkg-deb", "--show", f"--showformat={FIELDS}", file)
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        yield debian_component(fields, f"packages/{file.name}") | {
            "hashes": [{"alg": "SHA-256", "content": digest}]
        }


def headers(build: Path) -> Iterator[Component]:
    """The packages whose headers were compiled into smgate. Some libraries are only headers."""
    inputs = run("ninja", "-C", build, "-t", "inputs", "smgate")
    objects = [name for name in inputs if name.endswith(".o")]
    lines = run("ninja", "-C", build, "-t", "deps", *objects)
    paths = {(build / line.strip()).resolve() for line in lines if line.startswith(" ")}
    outside = sorted(path for path in paths if not path.is_relative_to(ROOT))
    owners = {line.split(": ")[0] for line in run("dpkg-query", "--search", *outside)}
    for fields in run("dpkg-query", "--show", f"--showformat={FIELDS}", *sorted(owners)):
        yield debian_component(fields, "headers compiled into smgate")


def console() -> Iterator[Component]:
    lock = json.loads((ROOT / "admin-ui/package-lock.json").read_text())
    for path, package in lock["packages"].items():
        if not path or package.get("dev") or package.get("optional"):
            continue
        name, version = path.rpartition("node_modules/")[2], package["version"]
        purl = f"pkg:npm/{quote(name)}@{version}"
        entry = component(name, version, purl, "in the console, or a tool that built it")
        if "license" in package:
            entry["licenses"] = [{"expression": package["license"]}]
        yield entry


def cuda_runtime(toolkit: Path) -> Component:
    (record,) = toolkit.parents[1].glob("nvidia_cuda_runtime-*.dist-info")
    version = record.stem.rpartition("-")[2]
    purl = f"pkg:pypi/nvidia-cuda-runtime@{version}"
    return component("nvidia-cuda-runtime", version, purl, "linked into smgate-gpu-cuda.so")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the release build")
    parser.add_argument("--packages", type=Path, required=True, help="the bundle's .deb files")
    parser.add_argument("--cuda", type=Path, required=True, help="the toolkit from PyPI")
    arguments = parser.parse_args()

    components = [*packages(arguments.packages), *headers(arguments.build), *console()]
    if any(entry["name"] == "smgate-gpu-cuda" for entry in components):
        components.append(cuda_runtime(arguments.cuda))
    (gateway,) = (entry for entry in components if entry["name"] == "smgate")
    components.remove(gateway)
    bom = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": gateway | {"type": "application"}},
        "components": components,
    }
    print(json.dumps(bom, indent=2))


if __name__ == "__main__":
    main()
