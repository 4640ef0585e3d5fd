"""One module for each command or group of commands.

Heavy imports are inside the command functions, so that --help is fast.
"""
