"""Writes a folder of first inputs for each fuzz target, under the folder that is named."""

import base64
import json
import sys
from pathlib import Path

VECTORS = Path(__file__).parents[2] / "vectors"


def column(pattern, field):
    rows = (json.loads(line) for file in VECTORS.glob(pattern) for line in file.open("rb"))
    return [bytes.fromhex(row[field]) for row in rows]


def seeds():
    keys = [file.read_bytes() for file in (VECTORS / "keys").iterdir()]
    # Mutations of DER get much further than mutations of its base64.
    bodies = [key.split(b"-----")[-3] for key in keys if b"-----" in key and b"DEK" not in key]
    point = (VECTORS / "keys/public_compressed.hex").read_text()
    table = (
        'Staff\r\nUser;设备;Custody;Signing key;加密公钥;Remark\r\n="007";;gateway\r\n'
        f'张三;desk;;{point};"{point}";"a ""b""\nc"\r\n1.38E+10\r\nTotal;3\r\n'
    )
    tables = [table.encode(charset) for charset in ("utf-8-sig", "gbk", "utf-16")]
    sk, salt, sc1, sc = (column("paper.jsonl", name)[0] for name in ("sk", "salt", "sc1", "sc"))
    return {
        "ciphertext": [one for one in column("sm2_decrypt*", "ciphertext") if len(one) < 400],
        "encoding": [*keys, point.encode("utf-16")],
        "key": keys + [base64.b64decode(body) for body in bodies],
        "paper": [sc, sk + salt + sc1, base64.b64encode(sk) + salt.hex().encode() + sc1],
        "signature": column("sm2_verify*", "signature"),
        "text": tables,
        "users": tables,
    }


for target, inputs in seeds().items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)
