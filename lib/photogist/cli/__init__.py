"""The command line. Modules here import the library inside their functions, so that `--help` is fast."""
