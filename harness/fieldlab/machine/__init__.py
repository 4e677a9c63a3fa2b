"""Reading binaries: loading them, lifting their instructions, and reasoning about what they compute."""
