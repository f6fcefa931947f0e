"""Reading and writing tables, banks, responses and designs. Import each module by its name."""
