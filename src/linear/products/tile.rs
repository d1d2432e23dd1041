//! What every kernel multiplies by four other rows.

/// Six rows of one length.
pub struct Tile<'a> {
    pub rows: [&'a [i8]; 6],
    /// The sum of each, for kernels that raise the other side to make it unsigned.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub totals: [i32; 6],
}
