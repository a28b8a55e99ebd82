"""Expression nodes, and the exact algebra that is done on them."""
