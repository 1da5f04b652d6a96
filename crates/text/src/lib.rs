//! Documents, tokens, corpus formats and scorers for event detection.
