//! The exported C functions, one file to a family. C names, raw pointers and status codes end here.
//!
//! # Safety
//! Every export trusts that each non-null pointer is what the header says it is.

#![allow(non_camel_case_types, non_upper_case_globals, clippy::missing_safety_doc, clippy::too_many_arguments)]
