class SitetagsError(Exception):
    """A problem that the user can mend, told in one sentence. The command prints it with no traceback."""
