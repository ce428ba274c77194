"""Kinds of task: how each prompts, extracts an answer, has it judged and words its feedback."""
