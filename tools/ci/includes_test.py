"""Shows that the include check refuses each kind of breach, and allows what it should."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import includes

REFUSED = [
    ("base/a.cc", '"engine/engine.h"', "may not depend on engine/"),
    ("engine/a.cc", "<envelope/seal.h>", "may not depend on envelope/"),
    ("envelope/a.cc", '"formats/key.h"', "may not depend on formats/"),
    ("gateway/relay/a.cc", '"sdk/cpp/client.h"', "may not depend on sdk/"),
    ("sdk/cpp/a.cc", '"gateway/store/store.h"', "may not depend on gateway/"),
    ("tools/a.cc", '"tests/support/results.h"', "may not depend on tests/"),
    ("gateway/relay/a.cc", "<rocksdb/db.h>", "may see RocksDB"),
    ("gateway/app/a.cc", "<grpcpp/grpcpp.h>", "may see gRPC"),
    ("envelope/a.cc", '"smgate/v1/relay.grpc.pb.h"', "may see gRPC"),
    ("gateway/relay/a.cc", '"gateway/rpc/server.h"', "may see gateway/rpc/"),
    ("gateway/relay/a.cc", '"gateway/app/serve.h"', "may see gateway/app/"),
    ("engine/a.cc", "<immintrin.h>", "may see intrinsics"),
    ("tools/a.cc", "<arm_neon.h>", "may see intrinsics"),
    ("engine/gpu/a.cc", "<cuda_runtime.h>", "may see a GPU's runtime"),
    ("engine/gpu/a.cc", '"engine/gpu/plugin/runtime.h"', "may see device code"),
    ("gateway/relay/a.cc", '"engine/gpu/pipeline.h"', "may see engine/gpu/"),
    ("gateway/config/a.cc", '"gateway/relay/relay.h"', "but the store"),
    ("base/a.cc", "<gcrypt.h>", "only the standard library"),
    ("engine/cpu/a.cc", "<openssl/evp.h>", "only the standard library"),
    ("engine/a.cc", '"smgate/v1/common.pb.h"', "only the standard library"),
    ("base/a.cc", '"base/../engine/engine.h"', "path from the root"),
    ("engine/a.cc", '"engine.h"', "path from the root"),
    ("elsewhere/a.cc", "<vector>", "no place among the layers"),
]
ALLOWED = [
    ("base/a.cc", "<sys/random.h>"),
    ("engine/cpu/sm3/a.cc", "<immintrin.h>"),
    ("engine/gpu/plugin/a.cu", "<hip/hip_runtime.h>"),
    ("envelope/a.cc", '"smgate/v1/envelope.pb.h"'),
    ("gateway/store/a.cc", "<rocksdb/db.h>"),
    ("gateway/app/a.cc", '"gateway/rpc/server.h"'),
    ("gateway/audit/a.cc", '"gateway/store/store.h"'),
    ("gateway/config/a.cc", '"gateway/telemetry/log.h"'),
    ("sdk/cpp/a.cc", "<grpcpp/grpcpp.h>"),
    ("tools/a.cc", '"gateway/app/serve.h"'),
    ("tests/engine/a.cc", "<openssl/evp.h>"),
]


class IncludeCheck(unittest.TestCase):
    def test_refuses_each_breach_for_its_own_reason(self) -> None:
        for file, header, reason in REFUSED:
            with self.subTest(file=file, header=header):
                self.assertIn(reason, "".join(includes.problems_in(file, f"#include {header}")))

    def test_allows_dependencies_that_point_down(self) -> None:
        for file, header in ALLOWED:
            with self.subTest(file=file, header=header):
                self.assertEqual(list(includes.problems_in(file, f"#include {header}")), [])

    def test_fails_and_names_the_line(self) -> None:
        with tempfile.TemporaryDirectory() as tree:
            Path(tree, "base").mkdir()
            Path(tree, "base/a.h").write_text('#pragma once\n  #  include "engine/engine.h"\n')
            command = [sys.executable, includes.__file__, "base/a.h"]
            result = subprocess.run(command, cwd=tree, capture_output=True, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("base/a.h:2:", result.stderr)


if __name__ == "__main__":
    unittest.main()
