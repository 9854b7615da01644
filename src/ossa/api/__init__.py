"""What users call: one function per command."""
