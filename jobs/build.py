"""spark-submit [spark options] jobs/build.py SOURCE --lake URI"""

import sys

from photogist.cli.main import main

main(["build", *sys.argv[1:]], prog_name="photogist")
