"""spark-submit [spark options] jobs/summaries_stage.py SOURCE --lake URI"""

import sys

from photogist.cli.main import main

main(["build", "--stage", "summaries", *sys.argv[1:]], prog_name="photogist")
