//! Every kernel, on every instruction set of this processor, against plain arithmetic.

use fastrand::Rng;

use super::*;
use crate::{Aligned, Isa};

const DIMENSIONS: [usize; 8] = [1, 7, 100, 384, 500, 768, 1_100, 4_096];

fn exact(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
}

fn unit(vector: Vec<f32>) -> Vec<f32> {
    let length = exact(&vector, &vector).sqrt();
    vector.iter().map(|x| x / length).collect()
}

/// Vectors of length 1 that share a direction, as embeddings do.
fn sample(count: usize, dimension: usize, seed: u64) -> Vec<Vec<f32>> {
    let mut rng = Rng::with_seed(seed);
    let shared: Vec<f32> = (0..dimension).map(|_| rng.f32() - 0.5).collect();
    (0..count).map(|_| unit(shared.iter().map(|shared| shared + 2.0 * rng.f32() - 1.0).collect())).collect()
}

fn rotated(isa: Isa, vector: &[f32]) -> Vec<f32> {
    Rotation::new(vector.len()).apply(isa, vector, &mut Aligned::default()).to_vec()
}

fn bytes(isa: Isa, vectors: &[Vec<f32>]) -> ByteVectors {
    let mut bytes = ByteVectors::new(vectors.len(), Rotation::new(vectors[0].len()).width());
    bytes.setters(isa).zip(vectors).for_each(|(set, vector)| set(&rotated(isa, vector)));
    bytes
}

fn each_case(check: impl Fn(Isa, usize)) {
    Isa::supported().for_each(|isa| DIMENSIONS.into_iter().for_each(|dimension| check(isa, dimension)));
}

#[track_caller]
fn assert_near(found: f32, expected: f32, tolerance: f32, (isa, dimension): (Isa, usize)) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} on {isa} at {dimension} dimensions");
}

#[test]
fn dot_products_are_right_and_equal_on_every_path() {
    each_case(|isa, dimension| {
        let vectors = sample(20, dimension, 1);
        let (picks, mut scores) = ([19, 0, 7, 7, 3, 18, 1], [0.0; 7]);
        dot_rows(isa, &vectors[2], &vectors.concat(), &picks, &mut scores);
        for (pick, score) in picks.into_iter().zip(scores) {
            let row = &vectors[pick as usize];
            assert_near(score, exact(&vectors[2], row), 1e-6, (isa, dimension));
            assert_eq!(score.to_bits(), dot(Isa::default(), &vectors[2], row).to_bits());
        }
    });
}

#[test]
fn positions_are_those_above_the_floor() {
    each_case(|isa, length| {
        let mut rng = Rng::with_seed(2);
        let values: Vec<f32> = (0..length).map(|_| f32::from(rng.i8(-3..4))).collect();
        for floor in [f32::NEG_INFINITY, -1.0, 0.0, 2.5, f32::INFINITY] {
            let mut positions = Vec::new();
            positions_above(isa, &values, floor, &mut positions);
            assert_eq!(positions, (0..length as u32).filter(|&at| values[at as usize] > floor).collect::<Vec<_>>());
        }
    });
}

#[test]
fn the_floor_of_the_best_passes_enough_and_few_more() {
    each_case(|isa, length| {
        let mut rng = Rng::with_seed(2);
        let values: Vec<f32> = (0..length).map(|_| rng.f32() - 2.0).collect();
        for count in [1, 6, 16, 50, usize::MAX] {
            let floor = floor_of_best(isa, &values, count, &mut Vec::new());
            let above = values.iter().filter(|&&value| value > floor).count();
            assert!(
                above >= count.min(length) && above / 3 <= count.saturating_add(5),
                "{above} for {count} of {length}"
            );
        }
    });
}

#[test]
fn positions_are_those_of_the_set_bits() {
    let mut rng = Rng::with_seed(3);
    let sparse = |rng: &mut Rng, halvings| (0..halvings).fold(u64::MAX, |word, _| word & rng.u64(..));
    let words: Vec<u64> = (0..200).map(|at| sparse(&mut rng, at % 10)).collect();
    let expected: Vec<u32> = (0..64 * 200).filter(|bit| words[*bit as usize / 64] >> (bit % 64) & 1 == 1).collect();
    for isa in Isa::supported() {
        let mut positions = Vec::new();
        set_positions(isa, &words, &mut positions);
        assert_eq!(positions, expected);
    }
}

#[test]
fn rotation_keeps_products_and_spreads_one_coordinate() {
    each_case(|isa, dimension| {
        let vectors = sample(2, dimension, 4);
        let (a, b) = (rotated(isa, &vectors[0]), rotated(isa, &vectors[1]));
        assert_near(exact(&a, &b), exact(&vectors[0], &vectors[1]), 1e-5, (isa, dimension));
        assert_eq!(a, rotated(Isa::default(), &vectors[0]));
        let mut spike = vec![0.0; dimension];
        spike[dimension / 2] = 1.0;
        let spread = rotated(isa, &spike);
        assert!(spread.iter().all(|x| x.abs() < 5.0 / (spread.len() as f32).sqrt()));
    });
}

#[test]
fn rotation_is_the_one_that_stored_codes_were_made_with() {
    let vector: Vec<f32> = (0..384u16).map(f32::from).collect();
    assert_eq!(rotated(Isa::default(), &vector)[..3], [47.434814, -304.1892, -215.36577]);
}

#[test]
fn byte_scores_and_cosines_are_within_a_few_thousandths() {
    each_case(|isa, dimension| {
        let vectors = sample(21, dimension, 5);
        let tripled: Vec<Vec<f32>> = vectors.iter().map(|vector| vector.iter().map(|x| 3.0 * x).collect()).collect();
        let (stored, mut query) = (bytes(isa, &tripled), ByteQuery::default());
        query.set(isa, &rotated(isa, &vectors[0]));
        for (at, vector) in (0..).zip(&vectors) {
            assert_near(query.score(isa, stored.get(at)) / 3.0, exact(&vectors[0], vector), 0.004, (isa, dimension));
            assert_near(stored.length(at), 3.0, 0.01, (isa, dimension));
        }
        let (picks, mut cosines): (Vec<u32>, _) = ((0..21).rev().collect(), [0.0; 21]);
        query.set_direction(isa, &stored, 1);
        query.cosines(isa, &stored, &picks, &mut cosines);
        for (cosine, vector) in cosines.into_iter().rev().zip(&vectors) {
            assert_near(cosine, exact(&vectors[1], vector), 0.005, (isa, dimension));
        }
    });
}

#[test]
fn the_largest_bytes_do_not_saturate() {
    for isa in Isa::supported() {
        let (mut stored, mut query) = (ByteVectors::new(1, 256), ByteQuery::default());
        stored.setters(isa).for_each(|set| set(&[1.0; 256]));
        for sign in [1.0, -1.0] {
            query.set(isa, &[sign; 256]);
            assert_near(query.score(isa, stored.get(0)), 256.0 * sign, 1e-3, (isa, 256));
        }
    }
}

#[test]
fn the_largest_sums_of_signs_are_exact() {
    const WIDTH: usize = 960;
    // Every sign is negative, and the factors are 0 along the anchor and 1 across it.
    let mut block = vec![[-1; LANES]; SignLayout::new(WIDTH).block_lines()];
    block[1] = [(1f32.to_bits() >> 16).cast_signed(); LANES];
    for (isa, sign) in Isa::supported().flat_map(|isa| [(isa, 1.0), (isa, -1.0)]) {
        let (mut query, mut estimates) = (SignQuery::default(), Vec::new());
        query.set(isa, &[sign; WIDTH]);
        query.estimate_blocks(isa, &block, 0.0, &mut estimates);
        assert_near(estimates[0], -sign * WIDTH as f32, 1e-3, (isa, WIDTH));
    }
}

#[test]
fn sign_estimates_are_unbiased_with_the_stated_error_in_both_layouts() {
    const COUNT: usize = 20 * LANES;
    each_case(|isa, dimension| {
        let mut vectors = sample(COUNT + 1, dimension, 6);
        // With any other anchor the rows would share a part, and with it a part of their errors.
        let sum: Vec<f32> = (0..dimension).map(|at| vectors.iter().map(|vector| vector[at]).sum()).collect();
        vectors.push(unit(sum));
        let (stored, [query, anchor_vector]) = (bytes(isa, &vectors), [&vectors[COUNT], &vectors[COUNT + 1]]);
        let (layout, mut anchor, mut signs) =
            (SignLayout::new(stored.width()), Anchor::default(), SignQuery::default());
        anchor.set(isa, stored.get(COUNT as u32 + 1));
        let mut records = vec![[-1; LANES]; COUNT * layout.record_lines()];
        let mut blocks = vec![[-1; LANES]; COUNT / LANES * layout.block_lines()];
        for (at, record) in (0..).zip(records.chunks_mut(layout.record_lines())) {
            anchor.write_record(isa, stored.get(at), 1_000 + at, record);
            let block = &mut blocks[at as usize / LANES * layout.block_lines()..][..layout.block_lines()];
            anchor.write_lane(isa, stored.get(at), at, block, at as usize % LANES);
        }
        assert_eq!([5, COUNT as u32].map(|at| layout.record_label(&records, at)), [Some(1_005), None]);
        assert_eq!([37, COUNT as u32].map(|at| layout.lane_label(&blocks, at)), [Some(37), None]);

        signs.set(isa, &rotated(isa, query));
        let (anchor_score, picks): (_, Vec<u32>) = (exact(query, anchor_vector), (0..COUNT as u32 - 3).collect());
        let error = signs.standard_error((1.0 - anchor_score * anchor_score).max(0.0).sqrt());
        let [estimates, bounds] = [0.0, error].map(|slack| {
            let mut out = Vec::new();
            signs.bound_records(isa, &records, &picks, anchor_score, slack, &mut out);
            out
        });
        assert_eq!(estimates.len(), picks.len());
        let (mut of_blocks, mut of_pair) = (Vec::new(), [0.0; 2 * LANES]);
        signs.estimate_blocks(isa, &blocks, anchor_score, &mut of_blocks);
        let passed = signs.estimate_pair(isa, &blocks[..2 * layout.block_lines()], anchor_score, 0.2, &mut of_pair);
        assert_eq!((&of_blocks[..picks.len()], &of_pair[..]), (&estimates[..], &estimates[..2 * LANES]));
        assert!((0..2 * LANES).all(|lane| (passed >> lane & 1 == 1) == (of_pair[lane] > 0.2)));

        let misses: Vec<f32> =
            estimates.iter().zip(&vectors).map(|(estimate, row)| estimate - exact(query, row)).collect();
        assert!(misses.iter().all(|miss| miss.abs() < 0.2), "{isa}, {dimension}");
        if dimension >= 100 {
            let scaled: Vec<f32> = (0..misses.len()).map(|at| misses[at] / (bounds[at] - estimates[at])).collect();
            assert_near(scaled.iter().sum::<f32>() / scaled.len() as f32, 0.0, 0.3, (isa, dimension));
            assert_near((exact(&scaled, &scaled) / scaled.len() as f32).sqrt(), 1.0, 0.2, (isa, dimension));
        }
    });
}

#[test]
fn the_matcher_keeps_the_best_of_what_each_query_met() {
    each_case(|isa, dimension| {
        let (queries, targets) = (bytes(isa, &sample(75, dimension, 7)), bytes(isa, &sample(61, dimension, 8)));
        let mut matcher = Matcher::new(isa, &queries, 3..75, 5);
        matcher.meet(&(3..75).collect::<Vec<_>>(), &targets, 0..31);
        matcher.meet(&(4..75).step_by(2).collect::<Vec<_>>(), &targets, 31..61);
        for index in 3..75 {
            let met: Vec<u32> = (0..if index % 2 == 0 { 61 } else { 31 }).collect();
            let (mut query, mut cosines) = (ByteQuery::default(), vec![0.0; met.len()]);
            query.set_direction(isa, &queries, index);
            query.cosines(isa, &targets, &met, &mut cosines);
            let mut best = cosines.clone();
            best.sort_by(|a, b| b.total_cmp(a));
            let matches: Vec<Match> = matcher.matches(index).collect();
            assert_eq!(matches.len(), 5);
            for (found, best) in matches.into_iter().zip(best) {
                assert_near(found.cosine, best, 1e-5, (isa, dimension));
                assert_near(cosines[found.target as usize], best, 1e-5, (isa, dimension));
            }
        }
    });
}
