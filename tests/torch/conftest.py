"""Uses the package in this checkout, and leaves these tests out where there is no PyTorch."""

import importlib.util
import sys

from support.daemon import ROOT

sys.path.insert(0, str(ROOT / "clients" / "python" / "src"))

# Without PyTorch, this folder itself is found, as a package with no origin.
found = importlib.util.find_spec("torch")
collect_ignore_glob = [] if found and found.origin else ["test_*.py"]
