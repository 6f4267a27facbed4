"""Runs servers on loopback, and watches what they use."""

import json
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner import BUILD

SMGATE = BUILD / "smgate"
MIB = 1 << 20
# What `smgate load --json` prints, less the fields that are not numbers.
Load = dict[str, float]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=4000)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def load(*options: str) -> Load:
    """With no --gateway, on a new one."""
    return dict(json.loads(output_of(SMGATE, "load", "--json", *options)))


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]

    def read_line(self) -> str:
        assert self.process.stdout is not None
        return self.process.stdout.readline()

    def write_line(self) -> None:
        print(file=self.process.stdin, flush=True)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = map(int, fields[11:13])
        return (user + system) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGESIZE")


@contextmanager
def running(*command: str | Path, errors: int | None = subprocess.DEVNULL) -> Iterator[Server]:
    """The server is stopped when the block ends: by the end of its input, or else by SIGTERM."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
    ) as process:
        try:
            yield Server(process)
        finally:
            try:
                process.communicate(timeout=1)
            except subprocess.TimeoutExpired:
                process.terminate()


class Gateway(ExitStack):
    """`smgate serve` on a new store, for as long as a `with` block lasts."""

    def __init__(self, config: str = "") -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.data = self.folder / "data"
        (self.folder / "smgate.toml").write_text(config)
        # Bound and never listening, it keeps the port from others while the gateway is down.
        holder = self.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._address = f"127.0.0.1:{holder.getsockname()[1]}"
        self.server = self._start()

    def _start(self) -> Server:
        files = f"--config={self.folder}/smgate.toml", f"--data={self.data}"
        ports = f"--listen={self._address}", "--admin-listen=127.0.0.1:0"
        server = self.enter_context(running(SMGATE, "serve", *files, *ports))
        if not server.read_line().startswith("smgate is ready"):
            self.close()
            sys.exit("The gateway did not start.")
        return server

    def crash_and_restart(self) -> None:
        self.server.process.kill()
        self.server.process.wait()
        self.server = self._start()

    def load(self, *options: str) -> Load:
        return load(f"--gateway={self.data}", *options)

    @contextmanager
    def loading(self, *options: str) -> Iterator[Server]:
        """Runs `smgate load` beside the block, and waits for it to pass."""
        with running(SMGATE, "load", f"--gateway={self.data}", *options, errors=None) as generator:
            yield generator
            if generator.process.wait() != 0:
                sys.exit("smgate load failed.")

    def stats(self) -> dict[str, Any]:
        operator = json.loads((self.data / "operator.json").read_text())
        contact = operator["contact"]
        request = urllib.request.Request(
            f"https://{contact['addresses'][0]}/api/smgate.v1.AdminService/GetStats",
            b"{}",
            {"Authorization": f"Bearer {operator['token']}", "Content-Type": "application/json"},
        )
        https = urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cadata=contact["tls_root"])
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)
        with direct.open(request, timeout=30) as response:
            return dict(json.load(response))

    def accepted(self) -> int:
        return int(self.stats().get("accepted", 0))
