"""The repair loop, model clients, benchmarks and scores."""
