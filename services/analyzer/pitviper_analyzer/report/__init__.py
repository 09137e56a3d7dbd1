"""The pictures and charts of an analysis report."""
