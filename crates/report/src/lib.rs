//! Tables and plots for the terminal and for HTML.
