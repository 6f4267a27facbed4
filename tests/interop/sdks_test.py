"""Through one real gateway, each SDK opens what each of the others sealed."""

import hashlib
import itertools
import json
import os
import pathlib
import tempfile
import unittest

from gateway import ROOT, SMGATE, run, serving

DRIVERS = {
    "cpp": SMGATE.parent / "tests/sdk_peer",
    "go": os.environ["SMGATE_GO_PEER"],
    "java": ROOT / "sdk/java/peer.sh",
}
PAIRS = list(itertools.permutations(DRIVERS, 2))
GROUP = "研发"


def body_of(name):
    """A message's content: its name, and then bytes that no text encoding would keep."""
    return (name.encode() + bytes(range(256))).hex()


def id_of(name):
    """A message's id, as docs/envelope.md derives it, by OpenSSL's SM3."""
    items = [b"smgate/v1/message-id", name.encode()]
    fields = b"".join(len(item).to_bytes(4, "big") + item for item in items)
    return hashlib.new("sm3", fields).hexdigest()[:32]


def message(sender, name, group=""):
    """The line that a driver prints for a message."""
    return {
        "from": f"{sender}/main",
        "group": group,
        "id": id_of(name),
        "body": body_of(name),
        "attachments": [],
    }


def without_receipts(lines):
    return [line for line in lines if "receipt" not in line]


class Peer:
    """One device, of a user of its own, run by one SDK."""

    def __init__(self, sdk, folder):
        self.driver, self.folder = DRIVERS[sdk], folder

    def run(self, command, *arguments):
        return run(self.driver, command, self.folder, *arguments)

    def send(self, to, name, *extras):
        self.run("send", to, name, body_of(name), *extras)

    def receive(self, *extras):
        """Returns the lines that it prints, with attachments' contents in place of their paths."""
        saved = tempfile.mkdtemp(dir=self.folder.parent)
        lines = [json.loads(line) for line in self.run("recv", saved, *extras).splitlines()]
        for line in lines:
            if "attachments" in line:
                line["attachments"] = [
                    pathlib.Path(path).read_bytes() for path in line["attachments"]
                ]
        return lines


class Interop(unittest.TestCase):
    maxDiff = 4000

    @classmethod
    def setUpClass(cls):
        cls.data = cls.enterClassContext(tempfile.TemporaryDirectory())
        ports = ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]
        cls.enterClassContext(serving(SMGATE, "serve", "--data", cls.data, *ports))

    def setUp(self):
        """Makes a tenant with a user for each SDK, and a group of them all."""
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tenant = self.folder.name
        self.smgate("tenant", "create", self.tenant)
        self.smgate("tenant", "token", "create", self.tenant, "--out", self.folder / "backend.json")
        self.peers = {sdk: self.enrol(sdk, sdk) for sdk in DRIVERS}
        self.directory("PutGroups", groups=[{"id": GROUP, "members": list(DRIVERS)}])

    def smgate(self, *arguments):
        return run(SMGATE, *arguments, "--data", self.data)

    def enrol(self, sdk, user):
        peer = Peer(sdk, self.folder / user)
        peer.run("enrol", self.smgate("user", "add", self.tenant, user).strip())
        return peer

    def directory(self, method, **request):
        credential = json.loads((self.folder / "backend.json").read_text())
        (self.folder / "root.pem").write_text(credential["contact"]["tls_root"])
        options = [
            "-cacert",
            self.folder / "root.pem",
            "-H",
            "authorization: Bearer " + credential["token"],
        ]
        address = credential["contact"]["addresses"][0]
        run(
            "grpcurl",
            *options,
            "-d",
            json.dumps(request),
            address,
            "smgate.v1.DirectoryService/" + method,
        )

    def test_both_suites_open_and_their_receipts_verify(self):
        expected = {sdk: [] for sdk in DRIVERS}
        for sender, reader in PAIRS:
            for suite, extras in {"gcm": [], "direct": ["direct=main"]}.items():
                name = f"{sender} 给 {reader}, {suite}"
                self.peers[sender].send("user:" + reader, name, *extras)
                expected[reader].append(message(sender, name))
                expected[sender].append({"receipt": id_of(name), "from": reader + "/main"})
        # The first round makes the receipts, and some come only in the second.
        got = {sdk: peer.receive() for sdk, peer in self.peers.items()}
        for sdk, peer in self.peers.items():
            with self.subTest(reader=sdk):
                self.assertCountEqual(got[sdk] + peer.receive(), expected[sdk])

    def test_a_group_and_its_archives_open_attachments(self):
        archives = {sdk: self.enrol(sdk, sdk + "-archive") for sdk in DRIVERS}
        for sdk in archives:
            self.directory(
                "SetArchive", device={"user": sdk + "-archive", "device": "main"}, archive=True
            )
        sent = {}
        # More than one call, whole chunks alone, and one byte over a chunk.
        for (sdk, peer), size in zip(
            self.peers.items(), [49 * 65536 + 7, 2 * 65536, 65537], strict=True
        ):
            contents = {self.folder / "large": os.urandom(size), self.folder / "empty": b""}
            for path, content in contents.items():
                path.write_bytes(content)
            peer.send("group:" + GROUP, sdk, *(f"attach={path}" for path in contents))
            sent[sdk] = message(sdk, sdk, GROUP) | {"attachments": list(contents.values())}
        for sdk in DRIVERS:
            with self.subTest(archive=sdk):
                self.assertEqual(archives[sdk].receive("archive"), list(sent.values()))
            with self.subTest(member=sdk):
                others = [sent[sender] for sender in DRIVERS if sender != sdk]
                self.assertEqual(without_receipts(self.peers[sdk].receive()), others)

    def test_rotations_are_accepted_unasked_and_waiting_mail_still_opens(self):
        # These pin everyone's first keys, and wait in the mailboxes.
        for sdk, peer in self.peers.items():
            peer.send("group:" + GROUP, sdk + " before")
        for peer in self.peers.values():
            peer.run("rotate")
        for sdk, peer in self.peers.items():
            peer.send("group:" + GROUP, sdk + " after")
        for sdk, peer in self.peers.items():
            others = [sender for sender in DRIVERS if sender != sdk]
            expected = [
                message(sender, f"{sender} {when}", GROUP)
                for when in ("before", "after")
                for sender in others
            ]
            with self.subTest(reader=sdk):
                self.assertEqual(without_receipts(peer.receive()), expected)
