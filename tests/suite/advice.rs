//! Findings, fixes and traces say only what is so.
