"""Uses the package in this checkout, and keeps XLA's compiler quick."""

import importlib.util
import os
import sys

from support.daemon import ROOT

collect_ignore_glob = [] if importlib.util.find_spec("flax") else ["test_*.py"]
sys.path.insert(0, str(ROOT / "clients" / "python" / "src"))
os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_backend_optimization_level=0")
