"""QTI 2.x and 3.0. Version 3 is read under the names of version 2."""
