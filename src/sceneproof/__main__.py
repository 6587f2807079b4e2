"""`python -m sceneproof`."""

import sys

from sceneproof.cli.main import main

sys.exit(main())
