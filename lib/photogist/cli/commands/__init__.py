"""One module per command. `photogist.cli.main.COMMANDS` registers them."""
