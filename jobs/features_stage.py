"""spark-submit [spark options] jobs/features_stage.py SOURCE --lake URI"""

import sys

from photogist.cli.main import main

main(["build", "--stage", "features", *sys.argv[1:]], prog_name="photogist")
