"""The item pipelines, and what they write to."""
