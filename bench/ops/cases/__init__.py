"""One module for each family of operations, with `cases(device)`, beside its C++ half."""
