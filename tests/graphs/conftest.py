"""Uses the package in this checkout, and leaves these tests out where there is no ONNX Runtime."""

import importlib.util
import sys

from support.daemon import ROOT

sys.path.insert(0, str(ROOT / "clients" / "python" / "src"))


found = importlib.util.find_spec("onnxruntime")
collect_ignore_glob = [] if found else ["test_*.py"]
