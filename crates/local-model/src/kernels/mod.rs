//! Products with Q4_K and Q6_K matrices, read where they lie in the mapped file. They need AVX2, and
//! use AVX-512 with VNNI where there is that.
//!
//! One token is bound by memory, so `single` goes through each row once. Many are bound by
//! arithmetic, so `batch` unpacks a few rows at a time into a form that all of the tokens share.
//!
//! Other kinds of weights, and processors without AVX2, use candle's kernels on a copy.

mod batch;
mod blocks;
mod lanes;
mod product;
mod single;

pub use {
    blocks::{Inputs, Kind},
    product::Kernels,
};
