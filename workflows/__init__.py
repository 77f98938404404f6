"""The workflow files that users install, and the command that writes them."""
