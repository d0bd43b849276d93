"""Times the library through its C ABI beside its peers. Run `python3 -m bench --help` in the checkout's root."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
LIBRARY = Path(os.environ.setdefault("MIOPEN_CL_LIBRARY", str(ROOT / "target/release/libMIOpen.so")))

sys.path.insert(0, str(ROOT / "python"))
