"""The parts of speed.py. docs/benchmark.md gives the method."""
