"""Speed, memory and accuracy targets. Run each as `python -m benchmarks.NAME`."""
