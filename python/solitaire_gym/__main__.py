"""The `solitaire-gym` command, which is also `python -m solitaire_gym`."""

import signal
import sys

from solitaire_gym import _native


def main() -> None:
    if _native.LIGHT_BUILD:
        sys.exit(f"error: {_native.missing('The command')}")
    # Python's handler could not run before the command has ended, and would keep it from setting its own.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command(["solitaire-gym", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
