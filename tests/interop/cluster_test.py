"""Each SDK, and the command line, moves on from a gateway that has lost its store."""

import base64
import contextlib
import json
import os
import pathlib
import re
import secrets
import socket
import subprocess
import tempfile
import threading
import unittest

from sdks_test import DRIVERS, Peer, message, without_receipts

from gateway import SMGATE, run


class Line:
    """Carries connections to one loopback port until it is cut."""

    def __init__(self, target):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = []
        self.acceptor = threading.Thread(target=self.accept, args=[target], daemon=True)
        self.acceptor.start()

    def accept(self, target):
        with contextlib.suppress(OSError):
            while True:
                ends = [self.listener.accept()[0], socket.create_connection(("127.0.0.1", target))]
                self.sockets += ends
                for way in ends, ends[::-1]:
                    threading.Thread(target=self.carry, args=way, daemon=True).start()

    @staticmethod
    def carry(source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        self.end(self.listener)
        self.acceptor.join()
        for each in self.sockets:
            self.end(each)

    @staticmethod
    def end(each):
        with each, contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


@unittest.skipUnless(os.environ.get("SMGATE_REQUIRE_KVROCKS"), "there is no Kvrocks")
class Cluster(unittest.TestCase):
    def start(self, *command):
        return self.enterContext(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
            )
        )

    def serve(self, name, settings):
        """Returns the process and its address."""
        config = self.folder / f"{name}.toml"
        config.write_text('log.level = "error"\n[server]\nmaster_key = "master.key"\n' + settings)
        options = [f"--config={config}", f"--data={self.folder / name}"]
        ports = ["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"]
        process = self.start(SMGATE, "serve", *options, *ports)
        self.addCleanup(process.kill)
        return process, re.match(r"smgate is ready on (\S+)", process.stdout.readline())[1]

    def test_clients_fail_over_from_a_gateway_that_is_cut_off(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "master.key").touch(mode=0o600)
        (self.folder / "master.key").write_text(secrets.token_hex(32))
        servers = self.start(SMGATE.parent / "tests/kvrocks_servers", "0", "0")
        settings = ""
        while (text := servers.stdout.readline()).strip():
            settings += text
        port = re.search(r"127\.0\.0\.1:(\d+)", settings)[1]
        line = Line(int(port))
        self.addCleanup(line.cut)
        _, sound = self.serve("sound", settings)
        unlucky_process, unlucky = self.serve(
            "unlucky", settings.replace(f":{port}", f":{line.port}")
        )

        def smgate(*arguments):
            return run(SMGATE, *arguments, "--data", self.folder / "sound")

        def invite(user):
            """Its addresses are in any order, and the one that is to fail must be first."""
            prefix, text = smgate("user", "add", "acme", user).strip().split(":")
            addresses = iter([unlucky.encode(), sound.encode()])
            invitation, count = re.subn(
                f"{unlucky}|{sound}".encode(), lambda _: next(addresses), base64.b64decode(text)
            )
            self.assertEqual(count, 2)
            return f"{prefix}:{base64.b64encode(invitation).decode()}"

        smgate("tenant", "create", "acme")
        for attempt in range(600):
            credential = self.folder / f"backend{attempt}.json"
            smgate("tenant", "token", "create", "acme", "--out", credential)
            if unlucky in json.loads(credential.read_text())["contact"]["addresses"]:
                break
        peers = {sdk: Peer(sdk, self.folder / sdk) for sdk in DRIVERS}
        for sdk, peer in peers.items():
            peer.run("enrol", invite(sdk))
        run(SMGATE, "enrol", self.folder / "cli", invite("cli"))

        line.cut()
        for sdk, peer in peers.items():
            with self.subTest(sender=sdk):
                peer.send("user:go" if sdk == "cpp" else "user:cpp", sdk)
        run(SMGATE, "send", "--as", self.folder / "cli", "--to", "java", "hello")
        got = {sdk: without_receipts(peer.receive()) for sdk, peer in peers.items()}
        self.assertEqual(got["cpp"], [message("go", "go"), message("java", "java")])
        self.assertEqual(got["go"], [message("cpp", "cpp")])
        self.assertEqual([each["body"] for each in got["java"]], [b"hello".hex()])
        self.assertIsNone(unlucky_process.poll())
