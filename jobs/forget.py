"""spark-submit [spark options] jobs/forget.py, with the arguments of `photogist forget`"""

import sys

from photogist.cli.main import main

main(["forget", *sys.argv[1:]], prog_name="photogist")
