"""spark-submit [spark options] jobs/topics_stage.py SOURCE --lake URI"""

import sys

from photogist.cli.main import main

main(["build", "--stage", "topics", *sys.argv[1:]], prog_name="photogist")
