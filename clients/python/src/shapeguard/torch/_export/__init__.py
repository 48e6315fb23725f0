"""`export`: programs that together serve a whole range, and the files that they ship in."""
