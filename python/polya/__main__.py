"""The `polya` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would only note Ctrl-C for later. The program has its own.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.argv[0] = "polya"
    sys.exit(main())
