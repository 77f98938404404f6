"""Another user of the machine: bursts of matrix products and CPU work, with pauses between."""

import random
import time

import torch

matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)
print("ready", flush=True)
while True:
    end = time.monotonic() + random.uniform(0.05, 0.5)
    while time.monotonic() < end:
        (matrix @ matrix).sum().item()
        sum(range(10_000))
    time.sleep(random.uniform(0.2, 1.5))
