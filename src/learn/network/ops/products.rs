//! Products of matrices small enough for a core's first cache, where packing them would cost more than it saves.
//!
//! Matrices are row after row, and the right-hand one's width is a multiple of [`LANES`]. Each number of
//! a result adds its terms in order, so it does not depend on the other rows.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

pub const LANES: usize = 16;

/// `out += left * right`, where `out` and `right` have `width` columns.
#[inline(always)]
pub fn add_product<S: Simd>(simd: S, out: &mut [f32], left: &[f32], right: &[f32], width: usize) {
    add::<S, false>(simd, out, left, right, width);
}

/// `out += transpose(left) * right`, where `out` and `right` have `width` columns.
#[inline(always)]
pub fn add_transposed_product<S: Simd>(simd: S, out: &mut [f32], left: &[f32], right: &[f32], width: usize) {
    add::<S, true>(simd, out, left, right, width);
}

#[inline(always)]
fn add<S: Simd, const TRANSPOSED: bool>(simd: S, out: &mut [f32], left: &[f32], right: &[f32], width: usize) {
    let mut product = Product::<S, TRANSPOSED> {
        simd,
        rows: out.len() / width,
        depth: right.len() / width,
        out,
        left,
        right,
        width,
    };
    let (mut column, has_wide_registers) = (0, size_of::<S::f32s>() == size_of::<f32x16<S>>());
    // A tile's sums must fit the registers.
    while has_wide_registers && column + 2 * LANES <= width {
        let row = product.tiles::<8, 2>(0, column);
        let row = product.tiles::<4, 2>(row, column);
        let row = product.tiles::<2, 2>(row, column);
        product.tiles::<1, 2>(row, column);
        column += 2 * LANES;
    }
    while column < width {
        let row = if has_wide_registers {
            product.tiles::<8, 1>(0, column)
        } else {
            product.tiles::<6, 1>(0, column)
        };
        let row = product.tiles::<4, 1>(row, column);
        let row = product.tiles::<2, 1>(row, column);
        product.tiles::<1, 1>(row, column);
        column += LANES;
    }
}

struct Product<'a, S, const TRANSPOSED: bool> {
    simd: S,
    out: &'a mut [f32],
    left: &'a [f32],
    right: &'a [f32],
    rows: usize,
    depth: usize,
    width: usize,
}

impl<S: Simd, const TRANSPOSED: bool> Product<'_, S, TRANSPOSED> {
    /// Does as many tiles of `ROWS` rows and `VECTORS` vectors as fit from `row` down, and returns the first row left.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "plain loops of constant length stay in registers")]
    fn tiles<const ROWS: usize, const VECTORS: usize>(&mut self, mut row: usize, column: usize) -> usize {
        let Self { simd, left, right, rows, depth, width, .. } = *self;
        while row + ROWS <= rows {
            let mut sums = [[f32x16::splat(simd, 0.0); VECTORS]; ROWS];
            let mut left_rows = [left; ROWS];
            for index in 0..ROWS {
                if !TRANSPOSED {
                    left_rows[index] = &left[(row + index) * depth..][..depth];
                }
            }
            // Chunks of one length let the compiler check the bounds once, outside the loop.
            let (right_terms, left_terms) = (right.chunks_exact(width), left.chunks_exact(rows));
            for ((term, right_term), left_term) in (0..depth).zip(right_terms).zip(left_terms) {
                let numbers = &right_term[column..][..VECTORS * LANES];
                let factors = if TRANSPOSED { &left_term[row..][..ROWS] } else { &[] };
                for index in 0..ROWS {
                    let factor =
                        f32x16::splat(simd, if TRANSPOSED { factors[index] } else { left_rows[index][term] });
                    for vector in 0..VECTORS {
                        let numbers = f32x16::from_slice(simd, &numbers[vector * LANES..][..LANES]);
                        sums[index][vector] = factor.mul_add(numbers, sums[index][vector]);
                    }
                }
            }
            for index in 0..ROWS {
                let out = &mut self.out[(row + index) * width + column..][..VECTORS * LANES];
                for vector in 0..VECTORS {
                    let out = &mut out[vector * LANES..][..LANES];
                    (f32x16::from_slice(simd, out) + sums[index][vector]).store_slice(out);
                }
            }
            row += ROWS;
        }
        row
    }
}
