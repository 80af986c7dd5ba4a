//! Observations as structs, so that a writer names each field and never counts bytes.

use bytemuck::Pod;

use crate::Action;

/// Declares a struct that lies over an observation's bytes, and its `FIELDS` for the spec. Both come
/// from one list, so they agree in names, order and lengths.
///
/// Each entry calls a constructor of [`Field`](crate::encoding::Field) without the name. The type after
/// `of` is `u8` for position fields, and a row with a byte for each action for per-move fields.
macro_rules! fields {
    (struct $name:ident of $entry:ty { $($field:ident: $shape:ident($($size:expr),+),)+ }) => {
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        struct $name {
            $($field: fields!(@type $entry, $shape($($size),+)),)+
        }

        impl $name {
            const FIELDS: &[$crate::encoding::Field] =
                &[$($crate::encoding::Field::$shape(stringify!($field), $($size),+)),+];
        }
    };
    (@type $entry:ty, one($max:expr)) => { $entry };
    (@type $entry:ty, $shape:ident($len:expr, $max:expr)) => { [$entry; $len] };
}
pub(super) use fields;

/// The first bytes of `out` as a struct of [`fields!`], and the bytes after it.
#[inline(always)]
pub fn overlay<T: Pod>(out: &mut [u8]) -> (&mut T, &mut [u8]) {
    let (first, rest) = out.split_at_mut(size_of::<T>());
    (bytemuck::from_bytes_mut(first), rest)
}

/// Writes one action's bytes of a per-move field.
#[inline(always)]
pub fn write_column<const ACTIONS: usize, const N: usize>(
    rows: &mut [[u8; ACTIONS]; N],
    action: Action,
    bytes: [u8; N],
) {
    for (row, byte) in rows.iter_mut().zip(bytes) {
        row[action] = byte;
    }
}

/// Writes slices one after another, for bytes that have no spec.
pub struct ByteWriter<'a>(pub &'a mut [u8]);

impl ByteWriter<'_> {
    #[inline(always)]
    pub fn put<T: bytemuck::NoUninit>(&mut self, values: &[T]) -> &mut Self {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let (filled, rest) = std::mem::take(&mut self.0).split_at_mut(bytes.len());
        filled.copy_from_slice(bytes);
        self.0 = rest;
        self
    }
}
