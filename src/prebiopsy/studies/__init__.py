"""One function per command: inputs in, a frozen result out. Nothing here writes or prints."""
