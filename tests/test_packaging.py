"""The two ways to install, each run from outside the checkout. Dependencies come from the running environment."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.company import serving

ROOT = Path(__file__).parent.parent


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(tmp_path, way):
    pip, site = [sys.executable, "-m", "pip"], tmp_path / "site"
    if way == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT)
        source = next(tmp_path.glob("*.whl"))
    elif shutil.which("git") and (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    run(*pip, "install", "--no-deps", "--no-build-isolation", "--target", site, source)
    start = f"import sys; sys.path.insert(0, {str(site)!r}); import tongshi.cli as cli; assert sys.path[0] in cli.__file__; cli.main()"  # noqa: E501
    with serving("demo", "--port", "0", program=[sys.executable, "-c", start], cwd=tmp_path) as demo:
        token = demo.facts["links"]["lina"].partition("=")[2]
        assert demo.say("上周三张伟的报销单状态", token=token)["status"] == "answered"
        assert demo.say("婚假有几天", token=token)["citations"]
        with demo.raw("/chat.js") as script:
            assert script.status == 200
