"""Evaluate detectors on a cluster: ray job submit -- python jobs/evaluate.py CORPUS OUT [--model M]"""

import sys

from lasting_output import with_lasting_output

from hidetect.cli.main import main

if __name__ == "__main__":
    main(with_lasting_output("evaluate", sys.argv[1:]))
