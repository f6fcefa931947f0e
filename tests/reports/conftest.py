from tests.studies import bank, command, design, project, two_traits  # noqa: F401
