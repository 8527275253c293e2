"""Wikipedia concepts: an index built from a dump, and a linker that finds them on a page."""
