"""``python -m lusi`` is the ``lusi`` command."""

import sys

from lusi.cli import start

if __name__ == "__main__":
    sys.exit(start())
