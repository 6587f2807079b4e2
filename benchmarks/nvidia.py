"""NVIDIA's validator command as it is when installed alone.

SimReady's packages would add their rules to its defaults, and make it far slower.
"""

import sys
from importlib import metadata

if __name__ == "__main__":
    own = metadata.distribution("usd-validation-nvidia").entry_points
    metadata.entry_points = own.select
    import usd_validation_nvidia as validation

    if sys.argv[1:] == ["--count-rules"]:
        print(len(validation.ValidationEngine().rules))
    else:
        validation.cli_main()
