"""Fixtures for every test."""

import os
import shutil
import subprocess
import sys

import pytest


def pytest_addoption(parser):
    parser.addoption("--any-wording", action="store_true", help="hold the cases to their answers, not to the snapshot")


@pytest.fixture(scope="session")
def program():
    """Finds a program. Without it the test is skipped, except in CI, where it fails."""

    def find(name):
        if path := shutil.which(name):
            return path
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return find


@pytest.fixture
def symbayes(tmp_path):
    """Runs the command in the test's own folder."""

    def run(*words, stdin=None, **environment):
        return subprocess.run(
            [sys.executable, "-m", "symbayes", *map(str, words)],
            cwd=tmp_path,
            input=stdin,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", **environment},
            capture_output=True,
            encoding="utf-8",
            timeout=240,
        )

    return run
