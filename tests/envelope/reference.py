"""docs/envelope.md, attachments.md and login.md, implemented again to hold the SDKs to them.

write-vectors    rewrites docs/vectors/
check-vectors    fails unless docs/vectors/ and the pages' examples are what this script makes
open FILE SIGNING_KEY TENANT USER DEVICE PRIVATE_KEY
                 opens a serialised envelope (keys in hex), and prints its receipt and message
"""

import base64
import hmac
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from primitives import (
    Message,
    Refused,
    encode,
    public_key,
    require,
    sm2_decrypt,
    sm2_encrypt,
    sm2_sign,
    sm2_verify,
    sm3,
    sm4_gcm,
)

DOCS = Path(__file__).resolve().parents[2] / "docs"
HYBRID, DIRECT = 1, 2
NONCE = bytes(12)
CHUNK = 65_536
TENANT = "acme"
SENT_AT_MS = 1_767_225_600_000
DAY_MS = 86_400_000

Trace = dict[str, Any]


def fields(label: str, *values: bytes | str | int) -> bytes:
    """F(label, ...) of the specification."""
    encoded = b""
    for value in ("smgate/v1/" + label, *values):
        if isinstance(value, str):
            value = value.encode()
        elif isinstance(value, int):
            value = value.to_bytes(4)
        encoded += len(value).to_bytes(4) + value
    return encoded


def hashed(name: str, data: bytes) -> Trace:
    return {f"{name}_input": data, name: sm3(data)}


def fixed(purpose: str, size: int = 32) -> bytes:
    """Stands in for a random value."""
    return sm3(purpose.encode())[:size]


def key_pair(name: str, purpose: str) -> Trace:
    private_key = fixed(purpose)
    return {f"{name}_private_key": private_key, f"{name}_key": public_key(private_key)}


@dataclass(frozen=True)
class Device:
    user: str
    device: str
    key_version: int = 1

    def address(self) -> bytes:
        return encode({1: self.user.encode(), 2: self.device.encode()})

    def keys(self, use: str) -> Trace:
        return key_pair(use, f"{use} key of {self.user}/{self.device}")


SENDER = Device("alice", "phone")
SENDERS_LAPTOP = Device("alice", "laptop")
READER = Device("李雷", "desk", key_version=2)
ARCHIVE = Device("records", "vault")
GROUP = "研发"
RECEIPT_KEY = fixed("receipt key")
SIGNER = SENDER.keys("signing")


def message_id(name: str) -> Trace:
    data = fields("message-id", name)
    return {"name": name, "message_id_input": data, "message_id": sm3(data)[:16]}


def share(identifier: bytes, reader: Device) -> Trace:
    data = fields("salt", SENDER.user, SENDER.device, identifier, reader.user, reader.device)
    salt = hmac.digest(RECEIPT_KEY, data, "sm3")[:16]
    receipts = {"salt": salt, "receipt": sm3(salt), "receipt_hash": sm3(sm3(salt))}
    return vars(reader) | reader.keys("encryption") | {"salt_input": data} | receipts


def header(suite: int, identifier: bytes, rest: dict[int, int | bytes], group: str = "") -> bytes:
    addressee: dict[int, int | bytes] = {7: group.encode()} if group else {6: READER.user.encode()}
    return (
        encode({1: 1, 2: suite, 3: TENANT.encode(), 4: SENDER.address(), 5: 1})
        + encode(addressee | {8: identifier})
        + encode({9: SENT_AT_MS, 10: SENT_AT_MS + DAY_MS, 11: 1, 12: 1})
        + encode(rest)
    )


def sign(t: Trace) -> None:
    t |= hashed("digest", fields("digest", t["header"], t["body"]))
    t |= sm2_sign(SIGNER["signing_private_key"], t["digest"], fixed("signing " + t["name"]))


def serialise(t: Trace) -> bytes:
    return encode({1: t["header"], 2: t["body"], 3: t["digest"], 4: t["signature"]})


def capsule(t: Trace, reader: Device) -> Trace:
    c = share(t["message_id"], reader)
    place = (t["digest"], reader.user, reader.device, reader.key_version)
    c |= hashed("binding", fields("binding", *place))
    c["plaintext"] = t["sk"] + c["salt"] + c["binding"]
    c |= sm2_encrypt(c["encryption_key"], c["plaintext"], fixed("encrypting to " + reader.device))
    c |= hashed("check", fields("check", *place, c["ciphertext"], c["receipt_hash"]))
    c["capsule"] = encode({1: reader.address(), 2: reader.key_version})
    c["capsule"] += encode({3: c["ciphertext"], 4: c["receipt_hash"], 5: c["check"]})
    return c


def finish_hybrid(t: Trace, plaintext: bytes, readers: list[Device]) -> Trace:
    t["body"] = b"".join(sm4_gcm("encrypt", t["sk"], NONCE, t["header"], plaintext))
    sign(t)
    t["readers"] = [capsule(t, reader) for reader in readers]
    capsules = b"".join(encode({5: reader.pop("capsule")}) for reader in t["readers"])
    return t | {"envelope": serialise(t) + capsules}


def seal_hybrid(name: str, message: bytes) -> Trace:
    t: Trace = message_id(name) | {"message": message, "metadata": b"text", "sk": fixed("sk", 16)}
    t |= hashed("key_commitment", fields("key", t["message_id"], t["sk"]))
    t["header"] = header(HYBRID, t["message_id"], {14: t["metadata"], 15: t["key_commitment"]})
    return finish_hybrid(t, message, [READER, SENDERS_LAPTOP])


def attachment(size: int) -> Trace:
    """Leaves out the ciphertext of long chunks, which their digests pin down."""
    identifier, key = fixed(f"attachment {size}", 16), fixed(f"attachment key {size}", 16)
    data = bytes(n % 251 for n in range(size))
    associated = fields("attachment", identifier, size.to_bytes(8))
    chunks = []
    for index, at in enumerate(range(0, max(size, 1), CHUNK)):
        nonce = index.to_bytes(12)
        ciphertext = b"".join(sm4_gcm("encrypt", key, nonce, associated, data[at : at + CHUNK]))
        shown = {"ciphertext": ciphertext} if len(ciphertext) < 100 else {}
        chunks.append(shown | {"digest": sm3(fields("chunk", identifier, index, ciphertext))})
    joined = b"".join(chunk["digest"] for chunk in chunks)
    t: Trace = {"id": identifier, "key": key, "size": size, "associated": associated}
    t["chunks"] = chunks
    return t | hashed("digest", fields("chunks", identifier, size.to_bytes(8), joined))


def seal_for_group(name: str, message: bytes) -> Trace:
    file = {part: attachment(5)[part] for part in ("id", "key", "size", "digest")}
    file["name"] = "报告.txt"
    t: Trace = message_id(name) | {"group": GROUP, "message": message, "attachment": file}
    t["sk"] = fixed("group sk", 16)
    t |= hashed("key_commitment", fields("key", t["message_id"], t["sk"]))
    t["header"] = header(HYBRID, t["message_id"], {13: file["id"], 15: t["key_commitment"]}, GROUP)
    described = encode({1: file["id"], 2: file["key"], 3: file["size"], 4: file["digest"]})
    t["content"] = encode({1: message, 2: described + encode({5: file["name"].encode()})})
    return finish_hybrid(t, t["content"], [READER, SENDERS_LAPTOP, ARCHIVE])


def rotation() -> Trace:
    t: Trace = {"version": 2} | key_pair("signing", "next signing key")
    t |= key_pair("encryption", "next encryption key")
    who = (TENANT, SENDER.user, SENDER.device)
    t |= hashed("transcript", fields("rotation", *who, 2, t["signing_key"], t["encryption_key"]))
    return t | sm2_sign(SIGNER["signing_private_key"], t["transcript"], fixed("endorsing"))


def seal_direct(name: str, message: bytes) -> Trace:
    t: Trace = message_id(name) | {"message": message}
    reader = share(t["message_id"], READER)
    t["readers"] = [reader]
    direct = encode({1: READER.device.encode(), 2: READER.key_version, 3: reader["receipt_hash"]})
    # Field 1000 is unknown to version 1, so a reader has to keep it and ignore it.
    t["header"] = header(DIRECT, t["message_id"], {16: direct, 1000: b"unknown"})
    t |= hashed("header_hash", fields("header", t["header"]))
    t["plaintext"] = t["header_hash"] + reader["salt"] + message
    t |= sm2_encrypt(reader["encryption_key"], t["plaintext"], fixed("encrypting directly"))
    t["body"] = t.pop("ciphertext")
    sign(t)
    return t | {"envelope": serialise(t)}


def open_envelope(data: bytes, signer: bytes, tenant: str, reader: Device, key: bytes) -> Trace:
    """Makes every cryptographic check of the specification; the rules of form are left out."""
    envelope = Message(data)
    header_bytes, body, digest, signature = (envelope[number] for number in (1, 2, 3, 4))
    head = Message(header_bytes)
    require(head.numbers[1] == 1 and head.numbers[2] in (HYBRID, DIRECT), "version")
    require(sm3(fields("digest", header_bytes, body)) == digest, "digest")
    mine = []
    for c in map(Message, envelope.repeated[5]):
        place = (digest, Message(c[1])[1], Message(c[1])[2], c.numbers[2])
        require(sm3(fields("check", *place, c[3], c[4])) == c[5], "check")
        if c[1] == reader.address():
            mine.append((c, place))
    require(sm2_verify(signer, digest, signature), "signature")
    require(head[3].decode() == tenant, "addressee")

    if head.numbers[2] == HYBRID:
        require(bool(mine) and reader.user.encode() in (head[6], Message(head[4])[1]), "addressee")
        c, place = mine[0]
        plaintext = sm2_decrypt(key, c[3])
        sk, salt, receipt_hash = plaintext[:16], plaintext[16:32], c[4]
        require(plaintext[32:] == sm3(fields("binding", *place)), "binding")
        require(head[15] == sm3(fields("key", head[8], sk)), "key commitment")
        message, tag = sm4_gcm("decrypt", sk, NONCE, header_bytes, body[:-16])
        require(tag == body[-16:], "tag")
    else:
        direct = Message(head[16])
        require(encode({1: head[6], 2: direct[1]}) == reader.address(), "addressee")
        plaintext = sm2_decrypt(key, body)
        require(plaintext[:32] == sm3(fields("header", header_bytes)), "header hash")
        salt, message, receipt_hash = plaintext[32:48], plaintext[48:], direct[3]
    require(sm3(sm3(salt)) == receipt_hash, "receipt hash")
    return {"receipt": sm3(salt), "message": message}


def envelope_vectors() -> Trace:
    sender = {"user": SENDER.user, "device": SENDER.device, "signing_key_version": 1}
    return {
        "tenant": TENANT,
        "sender": sender | SIGNER | {"receipt_key": RECEIPT_KEY},
        "addressee": READER.user,
        "sent_at_ms": SENT_AT_MS,
        "expires_at_ms": SENT_AT_MS + DAY_MS,
        "sm2_sm4_gcm": seal_hybrid("42", "Hello, 世界".encode()),
        "sm2_direct": seal_direct("order/订单-7", b"For one device only."),
        "group": seal_for_group("43", b"See the report."),
        "rotation": rotation(),
    }


def login_vectors() -> Trace:
    gateway = key_pair("gateway", "gateway key")
    device = SIGNER | SENDER.keys("encryption")
    certificate_hashes = [fixed("certificate"), fixed("next certificate")]
    code = fixed("invitation code")
    signers = {"gateway": gateway["gateway_private_key"], "device": device["signing_private_key"]}

    def exchange(name: str, signing_key: bytes = b"", encryption_key: bytes = b"") -> Trace:
        nonces = (fixed(f"device nonce for {name}"), fixed(f"gateway nonce for {name}"))
        t: Trace = {"device_nonce": nonces[0], "gateway_nonce": nonces[1]}
        who = (TENANT, SENDER.user, SENDER.device, signing_key, encryption_key)
        for role, key in signers.items():
            data = fields("login", role, *nonces, *who, *certificate_hashes)
            t[role] = hashed("transcript", data)
            t[role] |= sm2_sign(key, sm3(data), fixed(f"{role} signing {name}"))
        listed = b"".join(encode({2: value}) for value in certificate_hashes)
        t["hello"] = encode({1: TENANT.encode(), 2: SENDER.address(), 3: nonces[0]})
        t["challenge"] = encode({1: nonces[1]}) + listed + encode({3: t["gateway"]["signature"]})
        t["proof"] = encode({1: t["device"]["signature"]})
        if signing_key:
            t["hello"] += encode({4: signing_key, 5: encryption_key})
            t["proof"] += encode({2: code})
        return t

    address, tls_root = "gateway.example:7443", "(PEM)"
    contact = encode({1: address.encode(), 2: tls_root.encode(), 3: gateway["gateway_key"]})
    wire = encode({1: contact, 2: TENANT.encode(), 3: SENDER.address(), 4: code, 5: SENT_AT_MS})
    invitation = {
        "address": address,
        "tls_root": tls_root,
        "code": code,
        "expires_at_ms": SENT_AT_MS,
        "serialised": wire,
        "text": "smgate-invite:" + base64.b64encode(wire).decode(),
    }
    return {
        **{"tenant": TENANT, "user": SENDER.user, "device": SENDER.device, **gateway, **device},
        "certificate_hashes": certificate_hashes,
        "invitation": invitation,
        "enrolment": exchange("enrolment", device["signing_key"], device["encryption_key"]),
        "login": exchange("login"),
    }


def vector_files() -> dict[Path, str]:
    files = {}
    attachments = {"attachments": [attachment(size) for size in (0, 5, 2 * CHUNK + 7)]}
    pages = {"envelope": envelope_vectors(), "attachments": attachments, "login": login_vectors()}
    for name, vectors in pages.items():
        text = json.dumps(vectors, indent=2, ensure_ascii=False, default=bytes.hex)
        files[DOCS / "vectors" / f"{name}.json"] = text + "\n"
    return files


def check_vectors() -> None:
    for path, text in vector_files().items():
        require(path.read_text("utf-8") == text, f"{path} differs from what write-vectors makes")
        page = DOCS / f"{path.stem}.md"
        examples = re.findall(r"\b[0-9a-f]{8,}\b", page.read_text("utf-8").split("## Example")[1])
        require(bool(examples), f"{page} has no example")
        for value in examples:
            require(value in text, f"{page} has {value}, which {path.name} lacks")


def main(arguments: list[str]) -> None:
    match arguments:
        case ["write-vectors"]:
            for path, text in vector_files().items():
                path.write_text(text, "utf-8")
        case ["check-vectors"]:
            check_vectors()
        case ["open", file, signer, tenant, user, device, key]:
            data, reader = Path(file).read_bytes(), Device(user, device)
            opened = open_envelope(data, bytes.fromhex(signer), tenant, reader, bytes.fromhex(key))
            print(opened["receipt"].hex(), opened["message"].hex())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Refused as refusal:
        print("refused:", refusal)
        sys.exit(1)
