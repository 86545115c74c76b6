from photogist.cli.main import main

main(prog_name="photogist")
