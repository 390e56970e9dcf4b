import os

os.environ["OMP_NUM_THREADS"] = "1"  # each test worker has one core
