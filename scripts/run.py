"""Sets up .venv with the pinned versions, then runs the demo or the tests. Needs only Python 3.11+.

python3 scripts/run.py demo [options of `tongshi demo`]
python3 scripts/run.py test [options of pytest]
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"demo": (".", ["tongshi", "demo"]), "test": (".[dev,postgres]", ["pytest", "-n", "auto"])}


def install(task: str, requirement: str) -> None:
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    stamp = VENV / f"installed-{task}-{wanted.hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV} ...", file=sys.stderr)
    try:
        if not any(VENV.glob("installed-*")):
            venv.create(VENV, with_pip=True)
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", requirement]
        subprocess.run(pip, cwd=ROOT, check=True, stdout=sys.stderr)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed. Check that Python has its venv module and pip reaches a package index.")
    stamp.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("Tongshi needs Python 3.11 or later. Run this with a newer python3.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[sys.argv[1]]
    install(sys.argv[1], requirement)
    arguments = [str(PYTHON), "-m", *command, *sys.argv[2:]]
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, arguments)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the child, which stops in its own time
    sys.exit(subprocess.call(arguments))


if __name__ == "__main__":
    main()
