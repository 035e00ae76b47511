//! Parses config and Markdown files into trees in which every value remembers its file and line.

pub mod frontmatter;
pub mod tree;
