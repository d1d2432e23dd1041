mod fuzz;

use proptest::{collection::vec, prelude::*};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::predict::{self, Ctw, Dirichlet, Lz78, Markov, Model, Predictor};
use crate::symbols::Symbol;
use crate::{Error, Runner};

/// Words, records, runs, noise and repeats, from a generator that no library update can change.
pub fn mixed_bytes(len: usize) -> Vec<u8> {
    let words: Vec<_> = "the Tree of contexts weighs each past, and learns.\n".split(' ').collect();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut bytes = Vec::new();
    while bytes.len() < len {
        match below(16) {
            0 => bytes.extend((0..below(9)).map(|_| below(256) as u8)),
            1 => bytes.extend((bytes.len() as u32).to_le_bytes()),
            2 => bytes.extend(vec![below(2) as u8 * 255; below(60)]),
            3 if bytes.len() > 99 => {
                let start = below(bytes.len() - 99);
                bytes.extend_from_within(start..start + below(99));
            }
            _ => bytes.extend(words[below(words.len())].bytes().chain(*b" ")),
        }
    }
    bytes.truncate(len);
    bytes
}

/// One of each predictor, and of each layout of tree.
fn models(m: usize) -> [Model; 6] {
    [
        Model::Dirichlet(Dirichlet::kt(m).unwrap()),
        Model::Dirichlet(Dirichlet::symmetric(m, 1e-30).unwrap()),
        Model::Markov(Markov::new(m, 1).unwrap()),
        Model::Lz78(Lz78::new(m).unwrap()),
        Model::Ctw(Ctw::new(m, 2).unwrap()),
        Model::Ctw(Ctw::new(m, if m < 4 { 20 } else { 1 }).unwrap()),
    ]
}

fn assert_tight_round_trip(model: &Model, symbols: &[Symbol]) {
    let runner = &Runner::default();
    let code = encode(&mut model.clone(), symbols, runner).unwrap();
    assert_eq!(decode(&mut model.clone(), &code, runner).unwrap(), symbols);
    let mut scored = model.clone();
    predict::learn(&mut scored, symbols, runner).unwrap();
    let ideal = -scored.log2_prob() / 8.0;
    assert!(code.len() as f64 <= 1.001 * ideal + 16.0, "{} bytes for {ideal}", code.len());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    #[test]
    fn symbols_round_trip_near_the_code_length(
        m in prop_oneof![1usize..6, Just(256)],
        draws in vec(prop_oneof![2 => Just(0u32), 1 => any::<u32>()], 0..200),
    ) {
        let symbols: Vec<Symbol> = draws.iter().map(|draw| draw % m as u32).collect();
        models(m).iter().for_each(|model| assert_tight_round_trip(model, &symbols));
    }

    #[test]
    fn bytes_round_trip(runs in vec((any::<u8>(), prop_oneof![1usize..3, 1usize..200]), 0..60)) {
        let data: Vec<u8> = runs.iter().flat_map(|&(byte, len)| vec![byte; len]).collect();
        let packed = compress(&data, &Runner::default()).unwrap();
        prop_assert!(packed.len() <= data.len() + 21);
        prop_assert_eq!(decompress(&packed, &Runner::default()).unwrap(), data);
    }
}

#[test]
fn rounding_costs_nothing_on_certain_or_empty_sequences() {
    for m in [1, 2, 256] {
        models(m).iter().for_each(|model| assert_tight_round_trip(model, &[]));
    }
    assert_tight_round_trip(&models(2)[0], &vec![0; 1_000_000]);
    assert_tight_round_trip(&models(2)[0], &vec![1; 1_000_000]);
    assert_tight_round_trip(&models(1 << 16)[1], &[65_535; 20]);
}

#[test]
fn a_range_that_ends_narrow_costs_no_extra_word() {
    // Over these lengths the final range takes every width.
    let symbols: Vec<Symbol> = mixed_bytes(500).iter().map(|&byte| u32::from(byte) % 2).collect();
    let model = &Model::Ctw(Ctw::new(2, 20).unwrap());
    (0..symbols.len()).for_each(|len| assert_tight_round_trip(model, &symbols[..len]));
}

#[test]
fn the_context_is_coded_within_the_bound() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut noise =
        |m, len| -> Vec<Symbol> { (0..len).map(|_| random.random_range(0..m)).collect() };
    let tree = |m, depth| Model::Ctw(Ctw::new(m, depth).unwrap());
    for len in [8, 31, 32, 500] {
        assert_tight_round_trip(&tree(256, 8), &noise(256, len));
        assert_tight_round_trip(&tree(4, 32), &noise(4, len));
        assert_tight_round_trip(&tree(256, 16), &noise(2, len));
        assert_tight_round_trip(&tree(1000, 32), &vec![7; len]);
    }
}

#[test]
fn another_model_is_noticed() {
    let (runner, symbols) = (&Runner::default(), mixed_bytes(500));
    let code = encode(&mut models(256)[0], &symbols, runner).unwrap();
    for mut other in models(256).into_iter().skip(1) {
        assert!(matches!(decode(&mut other, &code, runner), Err(Error::Format(_))));
    }
}

#[test]
fn a_predictor_that_gives_no_law_is_refused() {
    struct Fixed([f64; 2]);
    impl Predictor for Fixed {
        fn alphabet(&self) -> usize {
            2
        }
        fn predict(&self, probs: &mut [f64]) {
            probs.copy_from_slice(&self.0);
        }
        fn update(&mut self, _: Symbol) {}
    }
    let runner = &Runner::default();
    for law in [[f64::NAN, 0.5], [1.5, -0.5], [0.0, 0.0]] {
        assert!(matches!(encode(&mut Fixed(law), &[0], runner), Err(Error::Input(_))));
    }
    let code = encode(&mut Fixed([1.0, 0.0]), &[1, 0], runner).unwrap();
    assert_eq!(decode(&mut Fixed([1.0, 0.0]), &code, runner).unwrap(), [1, 0]);
}

#[test]
fn random_bytes_grow_by_the_header() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let data: Vec<u8> = (0..20_000).map(|_| random.random()).collect();
    let packed = compress(&data, &Runner::default()).unwrap();
    assert_eq!(packed.len(), data.len() + 21);
    assert_eq!(decompress(&packed, &Runner::default()).unwrap(), data);
}

#[test]
fn version_1_stays_as_it_is() {
    let runner = &Runner::default();
    let text = b"to be or not to be, to be or not to be, that is the question";
    let packed =
        b"\x89\x50\x51\x5a\x01\x3c\x00\x00\x80\x24\x00\x00\x00\xcb\x34\x0a\x72\x8e\xe1\xec\
        \xa9\x86\xea\xa7\x4b\xeb\xa5\x0a\xa1\xd7\xf6\xfd\xc7\xc6\x58\x95\x8f\x5f\xd9\xdd\
        \xa5\xcb\x02\x54\x97\xb8\xc4\x4e\x06\x57\x7e\x42\xb9\x44\xcd\xad\x6d";
    assert_eq!(decompress(packed, runner).unwrap(), text);
    // The last four bytes are a checksum of the rest.
    let packed = compress(&mixed_bytes(300_000), runner).unwrap();
    assert_eq!((packed.len(), &packed[packed.len() - 4..]), (39_953, &[17, 249, 133, 3][..]));
    let code = b"\x91\x03\x27\xd3\x3c\xd9\x23\xbd\xe8\x31\xcd";
    let symbols = [0, 1, 2, 2, 1].repeat(20);
    assert_eq!(decode(&mut Ctw::new(3, 2).unwrap(), code, runner).unwrap(), symbols);
}
