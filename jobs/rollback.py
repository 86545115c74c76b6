"""spark-submit [spark options] jobs/rollback.py, with the arguments of `photogist rollback`"""

import sys

from photogist.cli.main import main

main(["rollback", *sys.argv[1:]], prog_name="photogist")
