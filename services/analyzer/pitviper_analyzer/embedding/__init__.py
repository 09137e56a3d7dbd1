"""From pictures to DINOv2 features, through a cache."""
