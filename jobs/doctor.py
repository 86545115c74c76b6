"""spark-submit [spark options] jobs/doctor.py [SOURCE] [--lake URI]"""

import sys

from photogist.cli.main import main

main(["doctor", *sys.argv[1:]], prog_name="photogist")
