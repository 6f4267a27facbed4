"""Plants findings in a small tree, and checks that tidy.py reports each where it is."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLEAN = '#include "base/shared.h"\n\nint {}() {{ return lib::answer(); }}\n'
HEADER = "#pragma once\nnamespace lib {\nint answer();\n}\n"


class TidyTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        shutil.copy(HERE.parents[1] / ".clang-tidy", self.root)
        self.write("base/shared.h", HEADER)
        self.write("base/a.cc", CLEAN.format("a"))
        self.write("base/b.cc", CLEAN.format("b"))
        self.write("build/batches/t/a.cc", '#include "base/a.cc"\n#include "base/b.cc"\n')
        self.compile("build/batches/t/a.cc")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def compile(self, *names):
        command = f"c++ -I{self.root} -std=c++20 -fno-tree-reassoc -o t.dir/x.o"
        entries = [{"file": str(self.root / name), "command": command} for name in names]
        self.write("build/compile_commands.json", json.dumps(entries))

    def expect(self, status, pattern):
        arguments = ["--build=build", "--cache=cache", "base/a.cc", "base/b.cc"]
        command = [sys.executable, "-B", HERE / "tidy.py", *arguments]
        result = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        self.assertRegex(result.stdout + result.stderr, pattern)
        self.assertEqual(result.returncode, status)

    def test_remembers_a_pass_until_a_header_changes(self):
        self.expect(0, "2 sources passed")
        self.expect(0, "2 had passed before")
        self.write("base/shared.h", HEADER + "typedef int Number;\n")
        self.expect(1, r"base/shared.h:5:.*modernize-use-using")
        self.expect(1, r"base/shared.h:5:.*modernize-use-using")

    def test_places_a_main_file_finding_in_its_own_source(self):
        self.write("base/b.cc", '#include "base/shared.h"\nusing lib::answer;\n')
        self.expect(1, r"base/b.cc:2:.*misc-unused-using-decls")
        self.expect(1, r"(?s)base/b.cc:2:.*0 sources passed, 1 had passed before, and 1 failed")

    def test_reports_a_clash_only_between_sources_that_are_batched(self):
        for name in "ab":
            self.write(f"base/{name}.cc", "static int clash() { return 1; }\n")
        self.expect(1, r"base/b.cc:1:.*redefinition of 'clash'")
        self.compile("base/a.cc", "base/b.cc")
        self.expect(0, "2 sources passed")


if __name__ == "__main__":
    unittest.main()
