"""Each SDK comes through a restore, and a change of certificate authority."""

import pathlib
import socket
import tempfile
import unittest

from sdks_test import DRIVERS, Peer, message, without_receipts

from gateway import SMGATE, run, serving


class Operations(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Bound with SO_REUSEADDR and never listening, it keeps the port ours between starts.
        held = self.enterContext(socket.socket())
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{held.getsockname()[1]}"
        self.config = self.folder / "smgate.toml"
        self.config.write_text("")
        self.options = ["--config", self.config, "--data", self.folder / "data"]
        self.peers = {sdk: Peer(sdk, self.folder / sdk) for sdk in DRIVERS}
        self.sender = Peer("cpp", self.folder / "sender")

    def serving(self):
        ports = ["--listen", self.address, "--admin-listen", "127.0.0.1:0"]
        return serving(SMGATE, "serve", *self.options, *ports)

    def enrol_all(self):
        data = self.options[2:]
        run(SMGATE, "tenant", "create", "acme", *data)
        for user, peer in (self.peers | {"sender": self.sender}).items():
            peer.run("enrol", run(SMGATE, "user", "add", "acme", user, *data).strip())

    def send_to_all(self, name):
        for sdk in self.peers:
            self.sender.send("user:" + sdk, f"{name} {sdk}")

    def expect(self, *names):
        for sdk, peer in self.peers.items():
            with self.subTest(reader=sdk):
                expected = [message("sender", f"{name} {sdk}") for name in names]
                self.assertEqual(without_receipts(peer.receive()), expected)

    def certify(self, name, *options):
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", name + ".key"]
        subject = ["-subj", "/CN=" + name, "-out", name + ".pem"]
        run("openssl", "req", "-x509", *key, *subject, *options, cwd=self.folder)

    def move_to(self, authority):
        self.certify(authority)
        issuer = ["-CA", authority + ".pem", "-CAkey", authority + ".key"]
        extensions = [
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        self.certify("server", *issuer, *extensions)
        self.config.write_text(
            f"[tls]\ncertificate = 'server.pem'\nkey = 'server.key'\nroot = '{authority}.pem'\n"
        )
        run(SMGATE, "tls", "reload", *self.options)

    def test_after_a_restore_new_mail_comes_once_and_old_mail_not_again(self):
        backups = self.folder / "backups"
        with self.serving():
            self.enrol_all()
            self.send_to_all("in the backup")
            run(SMGATE, "backup", "--to", backups, *self.options)
            self.send_to_all("after it")
            self.expect("in the backup", "after it")
        run(SMGATE, "restore", "--from", backups, "--replace", "--yes", *self.options)
        with self.serving():
            self.send_to_all("new")
            self.expect("new")

    def test_a_device_enrolled_under_one_authority_connects_under_another(self):
        with self.serving():
            self.move_to("first")
            self.enrol_all()
            self.move_to("second")
            self.send_to_all("moved")
            self.expect("moved")
