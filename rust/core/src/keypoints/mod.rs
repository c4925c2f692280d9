//! Harris-Laplace and Hessian-Laplace points (Mikolajczyk and Schmid 2004), on one scale space.
//!
//! With L the image smoothed at scale s, a point is a 3 × 3 maximum of its detector's response. It is
//! kept if the Laplacian s² |Lxx + Lyy| there peaks at a nearby scale, which becomes the point's own.
//! Scales grow by 2^(1/4). The image is halved whenever the scale doubles, so that all coarser
//! octaves together cost a third of the first.

mod plane;

pub use plane::Plane;

use crate::simd::Backend;

const FIRST_SCALE: f32 = 1.6;
const CAMERA_BLUR: f32 = 0.5;
const OCTAVES: usize = 4;
/// Levels to an octave. It is searched from level `BELOW`, and also holds one level above those.
const LEVELS: usize = 4;
const BELOW: usize = 2;
const DEPTH: usize = BELOW + LEVELS + 1;
const SCRATCH_PLANES: usize = 4;
/// The narrowest image that has a pixel two from every border.
const LEAST_SIDE: usize = 5;
const HARRIS_ALPHA: f32 = 0.04;
/// A retina has little contrast, so this floor and those of the responses only keep out rounding noise.
const MIN_LAPLACIAN: f32 = 0.002;
const ANGLE_BINS: usize = 36;
/// Gradients are sampled on a grid of this many points a side, `PATCH_STEP` scales apart.
const PATCH: usize = 11;
const INNER: usize = PATCH * (PATCH - 2);
const PATCH_STEP: f32 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detector {
    /// Corners: det M − 0.04 trace(M)², M being the products of the gradients at scale s/√2, averaged at s.
    Harris,
    /// Blobs: s⁴ (Lxx Lyy − Lxy²), which is 1/16 at the centre of a Gaussian of height 1 and width s.
    Hessian,
}

impl Detector {
    /// The levels at which the response is taken, how many finer levels the Laplacian is read at
    /// (beside one coarser), and the response's floor.
    ///
    /// At a sharp corner's Harris maximum the Laplacian peaks two levels finer, so a search of the two
    /// neighbouring levels would lose most corners. Harris steps by a factor of 1.4, and searches that far down.
    fn search(self) -> (&'static [usize], usize, f32) {
        match self {
            Self::Harris => (&[BELOW + 1, BELOW + 3], 3, 1e-13),
            Self::Hessian => (&[BELOW, BELOW + 1, BELOW + 2, BELOW + 3], 1, 1e-6),
        }
    }
}

/// In pixels, x to the right and y down. `scale` is the Gaussian's width, and `angle` the direction in
/// which brightness mostly grows there, in degrees from x towards y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
    pub scale: f32,
    pub response: f32,
    pub angle: f32,
}

/// The scale of a level, in pixels of its own octave.
#[inline(always)]
fn scale(level: f32) -> f32 {
    FIRST_SCALE * ((level - BELOW as f32) / LEVELS as f32).exp2()
}

/// Where the parabola through three values peaks, in steps from the middle one, which is the greatest.
#[inline(always)]
fn vertex(before: f32, at: f32, after: f32) -> f32 {
    (after - before) / (2.0 * ((at - before) + (at - after))).max(f32::MIN_POSITIVE)
}

/// The place of the first of the greatest values.
#[inline(always)]
fn greatest(values: &[f32]) -> usize {
    (0..values.len()).fold(
        0,
        |best, at| if values[at] > values[best] { at } else { best },
    )
}

/// For each detector in turn, up to its number of points where `inside` holds, strongest first.
///
/// `image` has values in [0, 1], and `inside` has a flag for each of its pixels.
pub fn detect(
    backend: Backend,
    image: Plane,
    inside: &[bool],
    wanted: &[(Detector, usize)],
) -> Vec<Point> {
    assert_eq!(inside.len(), image.pixels.len());
    if image.width < LEAST_SIDE || image.height() < LEAST_SIDE {
        return Vec::new();
    }
    let shapes: Vec<(usize, usize)> = (0..OCTAVES)
        .map(|octave| {
            (
                image.width.div_ceil(1 << octave),
                image.height().div_ceil(1 << octave),
            )
        })
        .filter(|&(width, height)| width.min(height) >= LEAST_SIDE)
        .collect();
    // One block, which the allocator keeps for the next image: many would be mapped afresh each time.
    let stored: usize = shapes
        .iter()
        .map(|(width, height)| DEPTH * width * height)
        .sum();
    let mut memory = vec![0.0; stored + SCRATCH_PLANES * inside.len()];
    let (storage, scratch) = memory.split_at_mut(stored);
    backend.run(
        #[inline(always)]
        |_| {
            let octaves = scale_space(image, &shapes, storage);
            let mut chosen = Vec::new();
            for &(detector, most) in wanted {
                let mut points = Vec::new();
                for (octave, levels) in octaves.iter().enumerate() {
                    for &level in detector.search().0 {
                        let response = respond(detector, levels, level, scratch);
                        find(detector, response, levels, level, octave, &mut points);
                    }
                }
                points
                    .retain(|p| inside[(p.y + 0.5) as usize * image.width + (p.x + 0.5) as usize]);
                points.sort_by(|a, b| b.response.total_cmp(&a.response));
                chosen.extend(points.into_iter().take(most));
            }
            orient(&mut chosen, &octaves);
            chosen
        },
    )
}

#[inline(always)]
fn scale_space<'a>(
    image: Plane,
    shapes: &[(usize, usize)],
    mut storage: &'a mut [f32],
) -> Vec<Vec<Plane<'a>>> {
    let mut octaves: Vec<Vec<Plane>> = Vec::new();
    for &(width, height) in shapes {
        let mut levels: Vec<Plane> = Vec::new();
        for level in 0..DEPTH {
            let pixels;
            (pixels, storage) = storage.split_at_mut(width * height);
            if let Some(twice) = octaves.last().and_then(|finer| finer.get(level + LEVELS)) {
                twice.halve(pixels);
            } else {
                let (source, blur) = match levels.last() {
                    Some(&finer) => (finer, scale(level as f32 - 1.0)),
                    None => (image, CAMERA_BLUR),
                };
                source.blur((scale(level as f32).powi(2) - blur * blur).sqrt(), pixels);
            }
            levels.push(Plane { pixels, width });
        }
        octaves.push(levels);
    }
    octaves
}

/// A detector's response at one level, written in `scratch`.
#[inline(always)]
fn respond<'a>(
    detector: Detector,
    levels: &[Plane],
    level: usize,
    scratch: &'a mut [f32],
) -> Plane<'a> {
    let (width, size) = (levels[0].width, levels[0].pixels.len());
    let (pixels, rest) = scratch.split_at_mut(size);
    let sigma = scale(level as f32);
    match detector {
        Detector::Hessian => levels[level].map_windows(
            pixels,
            #[inline(always)]
            |[up, mid, down], x| {
                let xx = mid[0][x] + mid[2][x] - 2.0 * mid[1][x];
                let yy = up[1][x] + down[1][x] - 2.0 * mid[1][x];
                let xy = (up[0][x] - up[2][x] - down[0][x] + down[2][x]) / 4.0;
                sigma.powi(4) * (xx * yy - xy * xy)
            },
        ),
        Detector::Harris => {
            // Each product is dx² a + dx dy b + dy² c, so that one loop serves all three.
            let unit = (scale(level as f32 - 2.0) / 2.0).powi(2);
            let products = [[unit, 0.0, 0.0], [0.0, unit, 0.0], [0.0, 0.0, unit]];
            for ([a, b, c], averaged) in products.into_iter().zip(rest.chunks_exact_mut(size)) {
                levels[level - 2].map_windows(
                    pixels,
                    #[inline(always)]
                    |[up, mid, down], x| {
                        let (dx, dy) = (mid[2][x] - mid[0][x], down[1][x] - up[1][x]);
                        dx * dx * a + dx * dy * b + dy * dy * c
                    },
                );
                Plane { pixels, width }.blur(sigma, averaged);
            }
            let moments = rest.iter().zip(&rest[size..]).zip(&rest[2 * size..]);
            for (pixel, ((xx, xy), yy)) in pixels.iter_mut().zip(moments) {
                *pixel = xx * yy - xy * xy - HARRIS_ALPHA * (xx + yy) * (xx + yy);
            }
        }
    }
    Plane { pixels, width }
}

/// Adds the maxima of `response` at which the Laplacian has a peak in scale.
#[inline(always)]
fn find(
    detector: Detector,
    response: Plane,
    levels: &[Plane],
    level: usize,
    octave: usize,
    points: &mut Vec<Point>,
) {
    let ((_, finer, floor), width) = (detector.search(), response.width);
    let (first, zoom, values) = (level - finer, (1 << octave) as f32, response.pixels);
    let squares: Vec<f32> = (first..=level + 1)
        .map(|n| scale(n as f32).powi(2))
        .collect();
    let (mut is_peak, mut laplacians) = (vec![0u8; width - 2], squares.clone());
    for y in 2..response.height() - 2 {
        let window = response.window(y);
        for (x, flag) in is_peak[..width - 2].iter_mut().enumerate() {
            let centre = window[1][1][x];
            let mut highest = centre > floor;
            // Of two equal neighbours, only the first is a maximum.
            for (place, neighbours) in window.as_flattened().iter().enumerate() {
                highest &= if place < 4 {
                    centre > neighbours[x]
                } else {
                    centre >= neighbours[x]
                };
            }
            *flag = u8::from(highest);
        }
        for x in memchr::memchr_iter(1, &is_peak[1..width - 3]).map(|x| x + 2) {
            let at = y * width + x;
            let [dx, dy] =
                [1, width].map(|step| vertex(values[at - step], values[at], values[at + step]));
            // Half a pixel moves the Laplacian's peak by two levels, so it is read between the pixels.
            let beside = if dx > 0.0 { at + 1 } else { at - 1 };
            let over = if dy > 0.0 { at + width } else { at - width };
            for ((laplacian, plane), square) in
                laplacians.iter_mut().zip(&levels[first..]).zip(&squares)
            {
                let here = plane.laplacian(at);
                let along = dx.abs() * (plane.laplacian(beside) - here);
                *laplacian =
                    square * (here + along + dy.abs() * (plane.laplacian(over) - here)).abs();
            }
            let peak = greatest(&laplacians);
            if (1..=finer).contains(&peak) && laplacians[peak] > MIN_LAPLACIAN {
                let between = vertex(laplacians[peak - 1], laplacians[peak], laplacians[peak + 1]);
                points.push(Point {
                    x: zoom * (x as f32 + dx),
                    y: zoom * (y as f32 + dy),
                    scale: zoom * scale((first + peak) as f32 + between),
                    response: values[at],
                    angle: 0.0,
                });
            }
        }
    }
}

/// The direction of a vector as a share of a full turn, to a quarter of a degree. Unlike `atan2`, it vectorises.
#[inline(always)]
fn turns_of(dx: f32, dy: f32) -> f32 {
    let ratio = dx.abs().min(dy.abs()) / dx.abs().max(dy.abs()).max(f32::MIN_POSITIVE);
    let eighth = ratio * (0.125 + 0.0435 * (1.0 - ratio));
    let quarter = if dy.abs() > dx.abs() {
        0.25 - eighth
    } else {
        eighth
    };
    let half = if dx < 0.0 { 0.5 - quarter } else { quarter };
    if dy < 0.0 { 1.0 - half } else { half }
}

/// Sets each angle to the peak of a histogram of gradient directions, each weighted by the gradient's
/// size and by a Gaussian 1.5 times as wide as the point (Lowe 2004).
#[inline(always)]
fn orient(points: &mut [Point], octaves: &[Vec<Plane>]) {
    let offsets: [f32; PATCH] =
        std::array::from_fn(|k| (k as f32 - (PATCH / 2) as f32) * PATCH_STEP);
    let mut bell = offsets.map(|offset| (-0.5 * (offset / 1.5).powi(2)).exp());
    (bell[0], bell[PATCH - 1]) = (0.0, 0.0);
    let weights: [f32; INNER] = std::array::from_fn(|k| bell[k / PATCH + 1] * bell[k % PATCH]);
    for point in points {
        let step = (LEVELS as f32 * (point.scale / FIRST_SCALE).log2()).round() as usize;
        let step = step.min(octaves.len() * LEVELS - 1);
        let (plane, zoom) = (
            octaves[step / LEVELS][BELOW + step % LEVELS],
            (1 << (step / LEVELS)) as f32,
        );
        let [xs, ys] =
            [point.x, point.y].map(|centre| offsets.map(|k| (centre + k * point.scale) / zoom));
        let patch = plane.sample(xs, ys);

        // The patch is differenced as one row, which vectorises. Where that wraps round, the weight is 0.
        let (flat, mut turns, mut sizes) = (patch.as_flattened(), [0.0; INNER], [0.0; INNER]);
        for (k, (turn, size)) in turns.iter_mut().zip(&mut sizes).enumerate() {
            let (dx, dy) = (
                flat[k + PATCH + 1] - flat[k + PATCH - 1],
                flat[k + 2 * PATCH] - flat[k],
            );
            (*turn, *size) = (turns_of(dx, dy), (dx * dx + dy * dy).sqrt() * weights[k]);
        }
        let mut votes = [0.0; ANGLE_BINS];
        for (turn, size) in turns.iter().zip(sizes) {
            votes[(turn * ANGLE_BINS as f32 + 0.5) as usize % ANGLE_BINS] += size;
        }
        let around = |votes: &[f32; ANGLE_BINS], bin: usize| {
            [ANGLE_BINS - 1, 0, 1].map(|step| votes[(bin + step) % ANGLE_BINS])
        };
        for _ in 0..3 {
            votes = std::array::from_fn(|bin| around(&votes, bin).iter().sum::<f32>() + votes[bin]);
        }
        let peak = greatest(&votes);
        let [before, at, after] = around(&votes, peak);
        point.angle =
            ((peak as f32 + vertex(before, at, after)) * 360.0 / ANGLE_BINS as f32 + 360.0) % 360.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: [(Detector, usize); 2] = [(Detector::Hessian, 50), (Detector::Harris, 50)];

    fn points(
        backend: Backend,
        width: usize,
        height: usize,
        pixel: impl Fn(f32, f32) -> f32,
    ) -> Vec<Point> {
        let pixels: Vec<f32> = (0..width * height)
            .map(|at| pixel((at % width) as f32, (at / width) as f32))
            .collect();
        let image = Plane {
            pixels: &pixels,
            width,
        };
        detect(backend, image, &vec![true; pixels.len()], &BOTH)
    }

    fn ripples(x: f32, y: f32) -> f32 {
        0.5 + 0.2 * (0.3 * x + 0.002 * y * y).sin() * (0.4 * y + 0.003 * x * x).cos()
    }

    #[test]
    fn a_blob_is_found_at_its_centre_and_width() {
        let blob = |x: f32, y: f32| (-((x - 40.3).powi(2) + (y - 30.0).powi(2)) / 50.0).exp();
        let found = points(Backend::best(), 90, 70, blob)[0];
        assert!((found.x - 40.3).hypot(found.y - 30.0) < 0.2 && (found.scale - 5.0).abs() < 0.25);
    }

    #[test]
    fn directions_are_within_a_quarter_of_a_degree() {
        for degrees in (1..3600).map(|tenths| tenths as f32 / 10.0) {
            let (dy, dx) = degrees.to_radians().sin_cos();
            assert!((360.0 * turns_of(dx, dy) - degrees).abs() < 0.25);
        }
    }

    #[test]
    fn every_backend_gives_the_same_points() {
        let expected = points(Backend::best(), 101, 77, ripples);
        assert!(expected.len() > 50);
        for backend in Backend::available() {
            assert_eq!(points(backend, 101, 77, ripples), expected);
        }
    }

    #[test]
    fn points_lie_within_an_image_of_any_shape() {
        for (width, height) in (0..24).flat_map(|width| (0..24).map(move |height| (width, height)))
        {
            for point in points(Backend::best(), width, height, ripples) {
                assert!(point.x < width as f32 && point.y < height as f32);
                assert!((0.0..360.0).contains(&point.angle));
            }
        }
    }
}
