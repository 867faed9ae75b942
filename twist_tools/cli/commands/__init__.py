"""The commands of `twist-tools`. Each has `configure(parser)`, `run(arguments)` and a docstring."""
