"""spark-submit [spark options] jobs/ingest_stage.py SOURCE --lake URI"""

import sys

from photogist.cli.main import main

main(["build", "--stage", "ingest", *sys.argv[1:]], prog_name="photogist")
