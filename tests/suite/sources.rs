//! Sources as people and compilers write them.
