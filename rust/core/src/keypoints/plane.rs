//! Grey images, and the filters that the detectors are made of.

/// A grey image, row by row, at least 2 × 2.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub pixels: &'a [f32],
    pub width: usize,
}

/// `index`, reflected about the first and last of `len` places until it lies among them.
fn mirror(index: isize, len: usize) -> usize {
    let period = 2 * (len - 1);
    let folded = match index.unsigned_abs() {
        inside if inside < len => return inside,
        outside => outside % period,
    };
    folded.min(period - folded)
}

/// The centre and one side of a Gaussian that sums to 1, out to three widths.
fn gaussian(sigma: f32) -> Vec<f32> {
    let taps: Vec<f32> = (0..=(3.0 * sigma) as usize + 1)
        .map(|offset| (-0.5 * (offset as f32 / sigma).powi(2)).exp())
        .collect();
    let total = 2.0 * taps.iter().sum::<f32>() - taps[0];
    taps.iter().map(|tap| tap / total).collect()
}

/// The sum of `line(k)` over offsets k, weighted by the symmetric `taps`.
#[inline(always)]
fn convolve<'a>(taps: &[f32], line: impl Fn(isize) -> &'a [f32], out: &mut [f32]) {
    for (sum, centre) in out.iter_mut().zip(line(0)) {
        *sum = taps[0] * centre;
    }
    for (offset, &tap) in (1..).zip(&taps[1..]) {
        for ((sum, before), after) in out.iter_mut().zip(line(-offset)).zip(line(offset)) {
            *sum += tap * (before + after);
        }
    }
}

/// A row and those above and below it, each as seen from one pixel to the left, the centre and the right.
/// Entry `x` of each is about column `x + 1`.
pub type Window<'a> = [[&'a [f32]; 3]; 3];

impl<'a> Plane<'a> {
    #[inline(always)]
    pub fn height(self) -> usize {
        self.pixels.len() / self.width
    }

    #[inline(always)]
    pub fn row(self, y: usize) -> &'a [f32] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The 3 × 3 neighbourhoods along row `y`, which is neither the first nor the last.
    #[inline(always)]
    pub fn window(self, y: usize) -> Window<'a> {
        let inner = self.width - 2;
        let shifts = |row: &'a [f32]| [&row[..inner], &row[1..][..inner], &row[2..][..inner]];
        [
            shifts(self.row(y - 1)),
            shifts(self.row(y)),
            shifts(self.row(y + 1)),
        ]
    }

    /// Smooths with a Gaussian of width `sigma`, the image being mirrored at its edges.
    #[inline(always)]
    pub fn blur(self, sigma: f32, out: &mut [f32]) {
        let (taps, width, height) = (gaussian(sigma), self.width, self.height());
        let reach = taps.len() - 1;
        let mut padded = vec![0.0; width + 2 * reach];
        for (y, blurred) in (0..).zip(out.chunks_exact_mut(width)) {
            let column_sums = &mut padded[reach..][..width];
            convolve(&taps, |dy| self.row(mirror(y + dy, height)), column_sums);
            for beyond in 1..=reach {
                let source = mirror(beyond as isize, width);
                padded[reach - beyond] = padded[reach + source];
                padded[reach + width - 1 + beyond] = padded[reach + width - 1 - source];
            }
            convolve(
                &taps,
                |dx| &padded[reach.wrapping_add_signed(dx)..],
                blurred,
            );
        }
    }

    /// Every second pixel of every second row.
    pub fn halve(self, out: &mut [f32]) {
        for (y, row) in out.chunks_exact_mut(self.width.div_ceil(2)).enumerate() {
            for (pixel, pair) in row.iter_mut().zip(self.row(2 * y).chunks(2)) {
                *pixel = pair[0];
            }
        }
    }

    /// Writes `value(window, x)` for each pixel off the border, and 0 on it.
    #[inline(always)]
    pub fn map_windows(self, out: &mut [f32], value: impl Fn(&Window, usize) -> f32) {
        out.fill(0.0);
        for y in 1..self.height() - 1 {
            let window = self.window(y);
            let row = &mut out[y * self.width + 1..][..self.width - 2];
            for (x, pixel) in row.iter_mut().enumerate() {
                *pixel = value(&window, x);
            }
        }
    }

    /// Lxx + Lyy at a flat index off the border.
    #[inline(always)]
    pub fn laplacian(self, at: usize) -> f32 {
        let (pixels, width) = (self.pixels, self.width);
        pixels[at - 1] + pixels[at + 1] + pixels[at - width] + pixels[at + width] - 4.0 * pixels[at]
    }

    /// The image on a grid, by bilinear interpolation. Beyond an edge it is as at the edge.
    #[inline(always)]
    pub fn sample<const N: usize>(self, xs: [f32; N], ys: [f32; N]) -> [[f32; N]; N] {
        let split = |place: f32, len: usize| {
            let place = place.clamp(0.0, (len - 1) as f32);
            let whole = (place as u32 as usize).min(len - 2);
            (whole, place - whole as f32)
        };
        let (columns, height) = (xs.map(|x| split(x, self.width)), self.height());
        let mut grid = [[0.0; N]; N];
        for (line, y) in grid.iter_mut().zip(ys) {
            let (row, down) = split(y, height);
            let (upper, lower) = (self.row(row), self.row(row + 1));
            for (value, (column, right)) in line.iter_mut().zip(columns) {
                let between = |x: usize| upper[x] + down * (lower[x] - upper[x]);
                *value = between(column) + right * (between(column + 1) - between(column));
            }
        }
        grid
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blur_is_the_double_sum_over_the_mirrored_image() {
        let (width, height, sigma) = (7, 5, 2.5);
        let pixels: Vec<f32> = (0..width * height).map(|i| (i * i % 11) as f32).collect();
        let mut blurred = vec![0.0; pixels.len()];
        let plane = Plane {
            pixels: &pixels,
            width,
        };
        plane.blur(sigma, &mut blurred);

        let reflect = |mut index: isize, len: usize| {
            while !(0..len as isize).contains(&index) {
                index = if index < 0 {
                    -index
                } else {
                    2 * (len as isize - 1) - index
                };
            }
            index as usize
        };
        for (at, found) in blurred.iter().enumerate() {
            let (mut sum, mut total) = (0.0, 0.0);
            for (dy, dx) in (-8..=8).flat_map(|dy| (-8..=8).map(move |dx| (dy, dx))) {
                let weight = (-((dx * dx + dy * dy) as f32) / (2.0 * sigma * sigma)).exp();
                let row = plane.row(reflect((at / width) as isize + dy, height));
                sum += weight * row[reflect((at % width) as isize + dx, width)];
                total += weight;
            }
            assert!((found - sum / total).abs() < 1e-4);
        }
    }
}
