"""The public Python API, and the commands that are plain functions: doctor and profile."""
