"""`python -m sceneproof`."""

import os
import sys

# With -m, Python would import any module that lies in the working directory, as in a delivery.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

from sceneproof.cli.main import main

sys.exit(main())
