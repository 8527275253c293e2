"""The installed command, and `python -m sitetags`."""

import atexit
import gc

from sitetags import check_packages


def main() -> int | str:
    try:
        check_packages("extraction", "pipelines", "crawler")
    except ImportError as error:
        return f"sitetags: {error}"
    from sitetags import cli
    from sitetags.cli.terminal import secure_streams

    secure_streams()
    atexit.register(gc.freeze)  # Or Python's last search for cycles takes a fifth of a short run.
    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())
