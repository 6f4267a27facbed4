"""Runs the programs under test."""

import contextlib
import os
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parents[2]
SMGATE = pathlib.Path(os.environ["SMGATE_BINARY"])


def run(*command, **options):
    """Returns a command's output, or fails with all that it said."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)
    if done.returncode != 0:
        raise AssertionError(
            f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done.stdout


@contextlib.contextmanager
def serving(*command, **options):
    """Runs a command that starts a gateway, from when it is ready until the block ends."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", **options) as gateway:
        try:
            if not gateway.stdout.readline().startswith("smgate is ready"):
                raise AssertionError(f"{command} started no gateway")
            yield
        finally:
            gateway.kill()
