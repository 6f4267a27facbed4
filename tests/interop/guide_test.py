"""Follows docs/integration.md to the letter, in an empty folder. README.md has the conventions."""

import os
import pathlib
import re
import tempfile
import unittest

from gateway import ROOT, SMGATE, run, serving

GUIDE = (ROOT / "docs/integration.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```(.*?)\n(.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL)


class Guide(unittest.TestCase):
    def test_every_example_runs_and_prints_what_the_page_says(self):
        folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        path = f"{SMGATE.parent}:{os.environ['PATH']}"
        shell = {"cwd": folder, "env": os.environ | {"SMGATE_SOURCE": str(ROOT), "PATH": path}}
        script, expected = "", []
        for info, text in BLOCKS:
            match info.split():
                case ["sh", "gateway"]:
                    self.enterContext(serving("bash", "-c", "exec " + text, **shell))
                case ["sh"]:
                    script += text + "printf '\\0'\n"
                    expected.append(None)
                case ["text"]:
                    expected[-1] = text
                case [_language, name]:
                    (folder / name).parent.mkdir(exist_ok=True)
                    (folder / name).write_text(text, encoding="utf-8")
                case _:
                    self.fail(f"Nothing would run the block that starts ```{info}")

        printed = run("bash", "-euo", "pipefail", "-c", script, **shell).split("\0")[:-1]
        checked = [(got, want) for got, want in zip(printed, expected, strict=True) if want]
        self.assertGreaterEqual(len(checked), 4, "Each of the four languages shows its output.")
        for got, want in checked:
            self.assertEqual(got, want)

    def test_the_java_example_is_the_sdks_own(self):
        source = (ROOT / "sdk/java/examples/FirstMessage.java").read_text(encoding="utf-8")
        self.assertEqual(dict(BLOCKS)["java FirstMessage.java"], source)
