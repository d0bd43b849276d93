"""The memory-bound layers and a ResNet-50 training step, beside PyTorch. Run `python3 -m bench.layers --help`."""
