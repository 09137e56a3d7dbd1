"""HTML reports: one file each, with pictures and charts inside, so that they work offline."""
