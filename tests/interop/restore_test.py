"""After a restore, each SDK gets all new mail, and none that it has had."""

import pathlib
import socket
import tempfile
import unittest

from gateway import SMGATE, run, serving
from sdks_test import DRIVERS, Peer, message, without_receipts


class Restore(unittest.TestCase):
    def test_new_mail_comes_once_and_old_mail_not_again(self):
        folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        data = ["--data", folder / "data"]
        # Bound with SO_REUSEADDR and never listening, it keeps the port ours between the starts.
        held = self.enterContext(socket.socket())
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        ports = ["--listen", f"127.0.0.1:{held.getsockname()[1]}", "--admin-listen", "127.0.0.1:0"]
        peers = {sdk: Peer(sdk, folder / sdk) for sdk in DRIVERS}
        sender = Peer("cpp", folder / "sender")

        def send_to_all(name):
            for sdk in peers:
                sender.send("user:" + sdk, f"{name} {sdk}")

        def expect(*names):
            for sdk, peer in peers.items():
                with self.subTest(reader=sdk):
                    expected = [message("sender", f"{name} {sdk}") for name in names]
                    self.assertEqual(without_receipts(peer.receive()), expected)

        with serving(SMGATE, "serve", *data, *ports):
            run(SMGATE, "tenant", "create", "acme", *data)
            for user, peer in (peers | {"sender": sender}).items():
                peer.run("enrol", run(SMGATE, "user", "add", "acme", user, *data).strip())
            send_to_all("in the backup")
            run(SMGATE, "backup", "--to", folder / "backups", *data)
            send_to_all("after it")
            expect("in the backup", "after it")
        run(SMGATE, "restore", "--from", folder / "backups", "--replace", "--yes", *data)
        with serving(SMGATE, "serve", *data, *ports):
            send_to_all("new")
            expect("new")
