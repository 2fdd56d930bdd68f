"""Error types. Every package may import this module, and it imports none of them."""


class InputError(ValueError):
    """A file, setting or dataset cannot be used. The message gives the cause and the remedy."""


def bad_input(what: object, cause: str, remedy: str) -> InputError:
    """The one-line error for the file or setting `what`."""
    return InputError(f"{what}: {cause}. {remedy}.")
