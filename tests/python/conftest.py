"""Uses the package in this checkout."""

import sys

from support.daemon import ROOT

sys.path.insert(0, str(ROOT / "clients" / "python" / "src"))
