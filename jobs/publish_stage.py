"""spark-submit [spark options] jobs/publish_stage.py SOURCE --lake URI"""

import sys

from photogist.cli.main import main

main(["build", "--stage", "publish", *sys.argv[1:]], prog_name="photogist")
