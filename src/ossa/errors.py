class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and, where there is one, the fix."""
