"""Retakes docs/leaderboard.png from the runs that are stored. Run `./lab run` first.

python benchmarks/screenshot.py [--view '/?op=fp_mul'] [--out FILE] [--dark] [--width 1280]
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from fieldlab.base import paths


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--view", default="/")
    parser.add_argument("--out", type=Path, default=paths.RESOURCES / "docs" / "leaderboard.png")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--width", type=int, default=1280)
    arguments = parser.parse_args()
    command = [sys.executable, "-m", "fieldlab", "serve", "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[2].rstrip("/")
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
                viewport={"width": arguments.width, "height": 400},
                device_scale_factor=1.5,
                color_scheme="dark" if arguments.dark else "light",
            )
            page.goto(address + arguments.view, wait_until="networkidle")
            if page.locator(".empty").count():
                sys.exit("that view is empty: store a run first")
            page.screenshot(path=arguments.out, full_page=True)
        finally:
            server.terminate()
    print(f"wrote {arguments.out}")


if __name__ == "__main__":
    main()
