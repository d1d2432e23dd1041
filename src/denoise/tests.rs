use proptest::{collection::vec, prelude::*};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::Error;
use crate::Runner;
use crate::predict::{Ctw, Predictor};
use crate::symbols::Symbol;

/// Keeps a symbol, or with chance `flip` moves to any other.
fn symmetric(m: usize, flip: f64) -> Vec<f64> {
    let entry = |cell| if cell / m == cell % m { 1.0 - flip } else { flip / (m - 1) as f64 };
    (0..m * m).map(entry).collect()
}

fn draw(law: &[f64], random: &mut Xoshiro256PlusPlus) -> Symbol {
    let mut point: f64 = random.random();
    let passed = law[..law.len() - 1].iter().take_while(|&prob| {
        point -= prob;
        point >= 0.0
    });
    passed.count() as Symbol
}

/// The filter's and the smoother's posteriors, from the true source.
fn forward_backward(noisy: &[Symbol], m: usize, source: &[f64], noise: &[f64]) -> [Vec<f64>; 2] {
    let seen = |step: usize, clean: usize| noise[clean * m + noisy[step] as usize];
    let normalise = |law: &mut [f64]| {
        let total: f64 = law.iter().sum();
        law.iter_mut().for_each(|prob| *prob /= total);
    };
    let (mut forward, mut backward) = (vec![1.0; noisy.len() * m], vec![1.0; noisy.len() * m]);
    for step in 0..noisy.len() {
        for to in 0..m {
            let from = |from| forward[step.saturating_sub(1) * m + from] * source[from * m + to];
            let prior = if step == 0 { 1.0 } else { (0..m).map(from).sum() };
            forward[step * m + to] = prior * seen(step, to);
        }
        normalise(&mut forward[step * m..][..m]);
    }
    for step in (1..noisy.len()).rev() {
        for from in 0..m {
            let to = |to| source[from * m + to] * seen(step, to) * backward[step * m + to];
            backward[(step - 1) * m + from] = (0..m).map(to).sum();
        }
        normalise(&mut backward[(step - 1) * m..][..m]);
    }
    backward.iter_mut().zip(&forward).for_each(|(backward, forward)| *backward *= forward);
    [forward, backward]
}

/// The filter's and the denoiser's losses, each over that of the rule that knows the source.
fn ratios(m: usize, steps: usize, noise: Vec<f64>, loss: Option<&[f64]>) -> [f64; 2] {
    let (source, mut random) = (symmetric(m, 0.05), Xoshiro256PlusPlus::seed_from_u64(1));
    let (mut clean, mut noisy, mut state) = (Vec::new(), Vec::new(), 0);
    for _ in 0..steps {
        state = draw(&source[state * m..][..m], &mut random) as usize;
        clean.push(state);
        noisy.push(draw(&noise[state * m..][..m], &mut random));
    }
    let posteriors = forward_backward(&noisy, m, &source, &noise);
    let mut channel = Channel::new(m, noise).unwrap();
    if let Some(loss) = loss {
        channel = channel.with_loss(loss).unwrap();
    }
    let hamming = symmetric(m, 1.0);
    let loss = loss.unwrap_or(&hamming);
    let (runner, width) = (&Runner::default(), loss.len() / m);
    let found = [
        filter(&noisy, &channel, &mut default_model(&channel).unwrap(), runner).unwrap(),
        denoise(&noisy, &channel, None, runner).unwrap(),
    ];
    let best = |law: &[f64]| {
        let risk = |action: usize| (0..m).map(|x| law[x] * loss[x * width + action]).sum::<f64>();
        (0..width).min_by(|&a, &b| risk(a).total_cmp(&risk(b))).unwrap() as Symbol
    };
    let total = |actions: &[Symbol]| -> f64 {
        clean.iter().zip(actions).map(|(x, &action)| loss[x * width + action as usize]).sum()
    };
    let optimum = posteriors.map(|laws| total(&laws.chunks(m).map(best).collect::<Vec<_>>()));
    let ratios = [0, 1].map(|side| total(&found[side]) / optimum[side]);
    println!("{m} symbols: filter and denoiser over optimum {ratios:.4?}");
    ratios
}

fn assert_within(ratios: [f64; 2], bound: f64) {
    assert!(ratios.iter().all(|ratio| (0.99..bound).contains(ratio)), "{ratios:?}");
}

#[test]
fn two_symbols_come_within_a_tenth_of_the_optimum() {
    assert_within(ratios(2, 1_000_000, symmetric(2, 0.1), None), 1.1);
}

#[test]
fn four_symbols_come_within_a_fifth_of_the_optimum() {
    assert_within(ratios(4, 1_000_000, symmetric(4, 0.1), None), 1.2);
}

#[test]
fn lopsided_noise_and_loss() {
    assert_within(ratios(2, 200_000, vec![0.95, 0.05, 0.2, 0.8], Some(&[0.0, 1.0, 5.0, 0.0])), 1.1);
    let noise = vec![0.8, 0.2, 0.0, 0.0, 0.9, 0.1, 0.05, 0.0, 0.95];
    assert_within(ratios(3, 200_000, noise.clone(), None), 1.1);
    // Whether to abstain turns on symbols four or five steps away, which take long to learn.
    let loss = [0.0, 1.0, 4.0, 0.3, 2.0, 0.0, 1.0, 0.3, 1.0, 3.0, 0.0, 0.3];
    assert_within(ratios(3, 2_000_000, noise, Some(&loss)), 1.1);
}

#[test]
fn singular_and_improper_channels_are_refused() {
    let third = [0.7, 0.2, 0.1, 0.1, 0.2, 0.7, 0.4, 0.2, 0.4];
    for (m, matrix) in [(2, &[0.5; 4][..]), (2, &[1.0, 0.0, 1.0, 0.0]), (3, &third)] {
        assert!(Channel::new(m, matrix.to_vec()).unwrap_err().to_string().contains("singular"));
    }
    for matrix in [[0.9, 0.2, 0.1, 0.8], [1.1, -0.1, 0.0, 1.0], [f64::NAN, 0.0, 0.0, 1.0]] {
        assert!(matches!(Channel::new(2, matrix.to_vec()), Err(Error::Input(_))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn a_channel_that_only_renames_is_undone(
        m in 1usize..7,
        depth in proptest::option::of(0usize..6),
        draws in vec(prop_oneof![3 => Just(0u32), 1 => 0u32..60], 0..80),
    ) {
        let clean: Vec<Symbol> = draws.iter().map(|draw| draw % m as u32).collect();
        let noisy: Vec<Symbol> = clean.iter().map(|symbol| (symbol + 1) % m as u32).collect();
        let shift = (0..m * m).map(|cell| f64::from((cell / m + 1) % m == cell % m)).collect();
        let (channel, runner) = (&Channel::new(m, shift).unwrap(), &Runner::default());
        prop_assert_eq!(&denoise(&noisy, channel, depth, runner).unwrap(), &clean);
        let model = &mut Ctw::new(m, 2).unwrap();
        prop_assert_eq!(&filter(&noisy, channel, model, runner).unwrap(), &clean);
    }

    #[test]
    fn the_denoiser_follows_its_definition(
        depth in 0usize..4,
        runs in vec((0u32..3, 1usize..9), 0..25),
    ) {
        let noisy: Vec<Symbol> = runs.iter().flat_map(|&(symbol, len)| vec![symbol; len]).collect();
        let matrix = vec![0.71, 0.2, 0.09, 0.13, 0.76, 0.11, 0.05, 0.17, 0.78];
        let (channel, runner) = (&Channel::new(3, matrix).unwrap(), &Runner::default());
        let mut model = Ctw::new(3, depth).unwrap();
        noisy.iter().for_each(|&symbol| model.update(symbol));
        let mut chance = |word: &[Symbol]| {
            let mut law = [0.0; 3];
            model.await_context();
            word[..depth].iter().for_each(|&symbol| model.update(symbol));
            model.predict(&mut law);
            f64::from(law[word[depth] as usize] as f32)
        };
        let found = denoise(&noisy, channel, Some(depth), runner).unwrap();
        for (step, &action) in found.iter().enumerate() {
            let law = [0, 1, 2].map(|symbol| {
                let changed = [&noisy[..step], &[symbol], &noisy[step + 1..]].concat();
                changed.windows(depth + 1).map(&mut chance).product()
            });
            prop_assert_eq!(action, channel.decider().decide(&law, noisy[step]));
        }
    }

    #[test]
    fn filtering_in_pieces_changes_nothing(noisy in vec(0u32..2, 0..300), cut in 0usize..300) {
        let (channel, runner) = (&Channel::new(2, symmetric(2, 0.3)).unwrap(), &Runner::default());
        let model = Ctw::new(2, 3).unwrap();
        let whole = filter(&noisy, channel, &mut model.clone(), runner).unwrap();
        let (mut model, (past, future)) = (model, noisy.split_at(cut.min(noisy.len())));
        let pieces = [past, future].map(|part| filter(part, channel, &mut model, runner).unwrap());
        prop_assert_eq!(pieces.concat(), whole);
    }
}
