"""What the specification builds on, sharing nothing with the C++. For tests: not constant-time.

SM3 is OpenSSL's, SM4-GCM is libgcrypt's, and SM2 is GB/T 32918 in plain integers. Each SM2
operation takes its nonce from the caller and returns its intermediate values and its result.
"""

import ctypes
import hashlib
from collections import defaultdict

P = 0xFFFFFFFE_FFFFFFFF_FFFFFFFF_FFFFFFFF_FFFFFFFF_00000000_FFFFFFFF_FFFFFFFF
N = 0xFFFFFFFE_FFFFFFFF_FFFFFFFF_FFFFFFFF_7203DF6B_21C6052B_53BBF409_39D54123
A = P - 3
B = 0x28E9FA9E_9D9F5E34_4D5A9E4B_CF6509A7_F39789F5_15AB8F92_DDBCBD41_4D940E93
G = (
    0x32C4AE2C_1F198119_5F990446_6A39C994_8FE30BBF_F2660BE1_715A4589_334C74C7,
    0xBC3736A2_F4F6779C_59BDCEE3_6B692153_D0A9877C_C62A4740_02DF32E5_2139F0A0,
)
USER_ID = b"1234567812345678"

Point = tuple[int, int]


class Refused(Exception):
    """The input failed the check that the argument names."""


def require(condition: bool, check: str) -> None:
    if not condition:
        raise Refused(check)


def sm3(data: bytes) -> bytes:
    return hashlib.new("sm3", data).digest()


def add(p: Point | None, q: Point | None) -> Point | None:
    """None is the point at infinity."""
    if p is None or q is None:
        return p or q
    if p[0] != q[0]:
        slope = (q[1] - p[1]) * pow(q[0] - p[0], -1, P)
    elif p[1] == q[1]:
        slope = (3 * p[0] ** 2 + A) * pow(2 * p[1], -1, P)
    else:
        return None
    x = (slope**2 - p[0] - q[0]) % P
    return x, (slope * (p[0] - x) - p[1]) % P


def multiply(scalar: int, point: Point) -> Point:
    result = None
    for bit in bin(scalar)[2:]:
        result = add(result, result)
        if bit == "1":
            result = add(result, point)
    assert result is not None
    return result


def pack(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(32) for number in numbers)


def decode_point(data: bytes) -> Point:
    x, y = int.from_bytes(data[1:33]), int.from_bytes(data[33:])
    on_curve = x < P and y < P and (y * y - x**3 - A * x - B) % P == 0
    require(len(data) == 65 and data[0] == 4 and on_curve, "point")
    return x, y


def public_key(private_key: bytes) -> bytes:
    return b"\x04" + pack(*multiply(int.from_bytes(private_key), G))


def kdf(shared: bytes, size: int) -> bytes:
    return b"".join(sm3(shared + (i + 1).to_bytes(4)) for i in range(size // 32 + 1))[:size]


def xor(a: bytes, b: bytes) -> bytes:
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def sm2_encrypt(key: bytes, plaintext: bytes, k: bytes) -> dict[str, bytes]:
    shared = pack(*multiply(int.from_bytes(k), decode_point(key)))
    mask = kdf(shared, len(plaintext))
    ciphertext = public_key(k) + sm3(shared[:32] + plaintext + shared[32:]) + xor(plaintext, mask)
    return {"encryption_k": k, "x2_y2": shared, "kdf_output": mask, "ciphertext": ciphertext}


def sm2_decrypt(private_key: bytes, ciphertext: bytes) -> bytes:
    c1, c3, c2 = ciphertext[:65], ciphertext[65:97], ciphertext[97:]
    shared = pack(*multiply(int.from_bytes(private_key), decode_point(c1)))
    mask = kdf(shared, len(c2))
    plaintext = xor(c2, mask)
    require(any(mask) and sm3(shared[:32] + plaintext + shared[32:]) == c3, "C3")
    return plaintext


def z_of(key: bytes) -> bytes:
    return sm3((8 * len(USER_ID)).to_bytes(2) + USER_ID + pack(A, B, *G) + key[1:])


def sm2_sign(private_key: bytes, message: bytes, k: bytes) -> dict[str, bytes]:
    d = int.from_bytes(private_key)
    z = z_of(public_key(private_key))
    e = sm3(z + message)
    r = (int.from_bytes(e) + multiply(int.from_bytes(k), G)[0]) % N
    s = pow(1 + d, -1, N) * (int.from_bytes(k) - r * d) % N
    return {"z": z, "e": e, "signature_k": k, "signature": pack(r, s)}


def sm2_verify(key: bytes, message: bytes, signature: bytes) -> bool:
    r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
    if not (0 < r < N and 0 < s < N and (r + s) % N):
        return False
    point = add(multiply(s, G), multiply((r + s) % N, decode_point(key)))
    return point is not None and (int.from_bytes(sm3(z_of(key) + message)) + point[0]) % N == r


def sm4_gcm(verb: str, key: bytes, nonce: bytes, header: bytes, data: bytes) -> tuple[bytes, bytes]:
    """`verb` is "encrypt" or "decrypt". Returns the output and the tag that goes with it."""
    gcrypt = ctypes.CDLL("libgcrypt.so.20")
    gcrypt.gcry_check_version(None)
    handle = ctypes.c_void_p()
    gcm = 9
    if gcrypt.gcry_cipher_open(ctypes.byref(handle), gcrypt.gcry_cipher_map_name(b"SM4"), gcm, 0):
        raise OSError("libgcrypt has no SM4-GCM")

    def call(name: str, *buffers: bytes | ctypes.Array[ctypes.c_char]) -> None:
        arguments = [item for buffer in buffers for item in (buffer, ctypes.c_size_t(len(buffer)))]
        if getattr(gcrypt, f"gcry_cipher_{name}")(handle, *arguments):
            raise OSError(f"gcry_cipher_{name} failed")

    output, tag = ctypes.create_string_buffer(len(data)), ctypes.create_string_buffer(16)
    call("setkey", key)
    call("setiv", nonce)
    call("authenticate", header)
    call(verb, output, data)
    call("gettag", tag)
    gcrypt.gcry_cipher_close(handle)
    return output.raw, tag.raw


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def encode(fields: dict[int, int | bytes]) -> bytes:
    """A protobuf message, from its values by field number. To repeat a field, join messages."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields.items()
    )


class Message:
    """A protobuf message whose fields are all varints or length-delimited."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = defaultdict(int)
        self.repeated: dict[int, list[bytes]] = defaultdict(list)
        self._rest = data
        while self._rest:
            number, kind = divmod(self._varint(), 8)
            value = self._varint()
            if kind == 0:
                self.numbers[number] = value
            else:
                require(kind == 2 and value <= len(self._rest), "protobuf")
                self.repeated[number].append(self._rest[:value])
                self._rest = self._rest[value:]

    def __getitem__(self, number: int) -> bytes:
        return self.repeated[number][-1] if self.repeated[number] else b""

    def _varint(self) -> int:
        byte, self._rest = self._rest[0], self._rest[1:]
        return byte if byte < 128 else byte & 127 | self._varint() << 7
