"""Files that are copied into a sandbox and run there. They use only the standard library."""

from pathlib import Path

INSIDE = Path(__file__).parent
