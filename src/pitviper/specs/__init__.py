"""Every setting, with its default and its validation. YAML files and flags both end in these models."""
