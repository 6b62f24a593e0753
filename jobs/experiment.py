"""Run experiments on a cluster: ray job submit -- python jobs/experiment.py CORPUS OUT [KEY=VALUE]..."""

import sys

from lasting_output import with_lasting_output

from hidetect.cli.main import main

if __name__ == "__main__":
    main(with_lasting_output("experiment", sys.argv[1:]))
