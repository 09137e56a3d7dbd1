"""What the families that come from a detection library share. It imports none of those libraries."""
