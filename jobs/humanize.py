"""Humanize a corpus on a cluster: ray job submit -- python jobs/humanize.py CORPUS OUT [KEY=VALUE]..."""

import sys

from lasting_output import with_lasting_output

from hidetect.cli.main import main

if __name__ == "__main__":
    main(with_lasting_output("humanize", sys.argv[1:]))
