//! Seeded mutation of stored bytes. Checksums are repaired, so that the readers behind them run.
//! For a longer search, set `PREQUENTIAL_FUZZ_ROUNDS`.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{mixed_bytes, models};
use crate::coding::{compress, decode, decompress, encode};
use crate::predict::{self, Model, Predictor};
use crate::saved::Saved;
use crate::{Error, Runner};

fn seal(mut body: Vec<u8>) -> Vec<u8> {
    body.extend(crc32fast::hash(&body).to_le_bytes());
    body
}

fn seal_code(body: Vec<u8>) -> Vec<u8> {
    let mut code = seal(body);
    code.truncate(code.len() - 2);
    code
}

fn unsealed(stored: &[u8]) -> Vec<u8> {
    stored[..stored.len() - 4].to_vec()
}

fn mutate(body: &mut Vec<u8>, random: &mut Xoshiro256PlusPlus) {
    let at = random.random_range(0..body.len());
    let span = |len: usize| -> Range<usize> { at..body.len().min(at + len) };
    let floats = [f64::NAN, f64::INFINITY, -1.0, 0.0, 1e300, 5e-324];
    let (span, new) = match random.random_range(0..8) {
        0 | 1 => (span(1), vec![body[at] ^ 1 << random.random_range(0..8)]),
        2 => (span(1), vec![random.random()]),
        3 => (span(1), vec![random.random_range(0..6)]),
        4 => (span(1), [vec![0xFF; random.random_range(1..10)], vec![1]].concat()),
        5 => (span(8), floats[random.random_range(0..floats.len())].to_le_bytes().to_vec()),
        6 => (span(random.random_range(1..9)), vec![0]),
        _ => (span(0), body[span(random.random_range(1..9))].to_vec()),
    };
    body.splice(span, new);
}

/// Hands `read` mutants of `stored`, and fails if it panics on any.
fn fuzz(stored: &[u8], read: impl Fn(Vec<u8>)) {
    let rounds = std::env::var("PREQUENTIAL_FUZZ_ROUNDS").map_or(300, |n| n.parse().unwrap());
    let panics = |&seed: &u64| {
        let (mut random, mut body) = (Xoshiro256PlusPlus::seed_from_u64(seed), unsealed(stored));
        (0..=seed % 3).for_each(|_| mutate(&mut body, &mut random));
        catch_unwind(AssertUnwindSafe(|| read(body))).is_err()
    };
    let seeds: Vec<u64> = (0..rounds).filter(panics).collect();
    assert!(seeds.is_empty(), "{} seeds fail, from {}", seeds.len(), seeds[0]);
}

#[test]
fn every_cut_and_flipped_bit_is_refused() {
    let (runner, data) = (&Runner::default(), mixed_bytes(200));
    let damaged = |stored: Vec<u8>| {
        (0..stored.len() * 9).map(move |case| {
            let mut stored = stored.clone();
            match case % 9 {
                8 => stored.truncate(case / 9),
                bit => stored[case / 9] ^= 1 << bit,
            }
            stored
        })
    };
    for packed in damaged(compress(&data, runner).unwrap()) {
        assert!(matches!(decompress(&packed, runner), Err(Error::Format(_))));
    }
    let model = &models(256)[0];
    for code in damaged(encode(&mut model.clone(), &data, runner).unwrap()) {
        assert!(matches!(decode(&mut model.clone(), &code, runner), Err(Error::Format(_))));
    }
}

#[test]
fn forged_blocks_give_the_original_or_an_error() {
    let (runner, data) = (&Runner::default(), mixed_bytes(600));
    fuzz(&compress(&data, runner).unwrap(), |mut body| {
        if let Some(stored) = body.len().checked_sub(17) {
            body[9..13].copy_from_slice(&(stored as u32).to_le_bytes());
        }
        match decompress(&seal(body), runner) {
            Ok(found) => assert_eq!(found, data),
            Err(error) => assert!(matches!(error, Error::Format(_)), "{error}"),
        }
    });
}

#[test]
fn forged_codes_give_symbols_of_the_alphabet_or_an_error() {
    let symbols: Vec<u8> = mixed_bytes(200).iter().map(|byte| byte % 3).collect();
    for model in models(3) {
        let code = encode(&mut model.clone(), &symbols, &Runner::default()).unwrap();
        fuzz(&[&code[..], &[0; 2]].concat(), |body| {
            // A short code can soundly stand for billions of equal symbols.
            let runner = Runner::default().watched(|done, _| done <= 1000);
            if let Ok(found) = decode(&mut model.clone(), &seal_code(body), &runner) {
                assert!(found.iter().all(|&symbol| symbol < 3));
            }
        });
    }
}

#[test]
fn a_forged_length_ends_with_the_code() {
    let (runner, data) = (&Runner::default(), mixed_bytes(600));
    let mut body = unsealed(&compress(&data, runner).unwrap());
    body[5..9].copy_from_slice(&(1u32 << 31 | 4 << 20).to_le_bytes());
    assert!(matches!(decompress(&seal(body.clone()), runner), Err(Error::Format(_))));
    body[5..9].fill(0xFF);
    assert!(decompress(&seal(body), runner).unwrap_err().to_string().contains("impossible size"));
    let code = seal_code([&[0xFD][..], &[0xFF; 8], &[1, 0, 0]].concat());
    assert!(matches!(decode(&mut models(2)[0], &code, runner), Err(Error::Limit(_))));
}

#[test]
fn forged_predictors_are_refused_or_run() {
    let runner = &Runner::default();
    let symbols: Vec<u8> = mixed_bytes(60).iter().map(|byte| byte % 3).collect();
    for mut model in models(3) {
        predict::learn(&mut model, &symbols[..30], runner).unwrap();
        fuzz(&model.to_bytes().unwrap(), |body| {
            let Ok(mut model) = Model::from_bytes(&seal(body)) else { return };
            let m = model.alphabet();
            let symbols: Vec<usize> = symbols.iter().map(|&s| usize::from(s) % m).collect();
            if let Ok(code) = encode(&mut model.clone(), &symbols, runner) {
                let found = decode(&mut model.clone(), &code, runner).unwrap();
                assert!(found.iter().map(|&s| s as usize).eq(symbols.iter().copied()));
            }
            predict::laws(&mut model, &symbols, runner).unwrap();
            model.restart();
            predict::sample(&mut model, 30, 0, runner).unwrap();
            model.to_bytes().unwrap();
        });
    }
}
