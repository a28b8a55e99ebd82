import os
import sys

# `python -m` puts the user's folder first on the path, where a file such as random.py would hide the real module.
if sys.path and sys.path[0] in ("", os.getcwd()):
    del sys.path[0]

from symbayes.cli import main  # noqa: E402

sys.exit(main())
