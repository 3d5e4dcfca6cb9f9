//! Runs each file under filetests/ as a test.
