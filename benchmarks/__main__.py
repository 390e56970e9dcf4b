"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all, and prints one Markdown table."""

import importlib
import os
import pkgutil
import platform
import sys
from pathlib import Path


def main() -> int:
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    names = sys.argv[1:] or [name for name in modules if name not in ("__main__", "figure")]
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    all_met = True
    for name in names:
        for figure in importlib.import_module(f"benchmarks.{name}").measure():
            verdict = "yes" if figure.met else "**no**"
            print(f"| {figure.what} | {figure.measured} | {figure.target} | {figure.target and verdict} |", flush=True)
            all_met &= figure.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
