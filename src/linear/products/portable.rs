//! The kernel for any processor.

/// The products of six rows with four.
pub fn tile(x: [&[i8]; 6], y: [&[i8]; 4]) -> [[i32; 4]; 6] {
    // A lane of 16 bits holds 32 products.
    const RUN: usize = 32 * 16;
    x.map(|x| {
        let mut sums = [0; 4];
        for (start, run) in (0..).step_by(RUN).zip(x.chunks(RUN)) {
            let y = y.map(|y| y[start..][..run.len()].as_chunks::<16>().0);
            let mut lanes = [[0i16; 16]; 4];
            for (step, x) in run.as_chunks::<16>().0.iter().enumerate() {
                for (lanes, y) in lanes.iter_mut().zip(y) {
                    for lane in 0..16 {
                        lanes[lane] += i16::from(x[lane]) * i16::from(y[step][lane]);
                    }
                }
            }
            for (sum, lanes) in sums.iter_mut().zip(lanes) {
                *sum += lanes.into_iter().map(i32::from).sum::<i32>();
            }
        }
        sums
    })
}
