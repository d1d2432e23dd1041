//! The market that a ticker's spelling shows. A name that could mean two things shows none.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

/// What a name shows of when its daily price is taken. Closes are spelt as a `Close` reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shown {
    /// An exchange's close.
    Exchange(&'static str),
    /// A future's settlement, or a currency's fixing.
    Settlement(&'static str),
    /// A coin, whose day most vendors end at [`COINS`].
    Coin,
    /// A currency, whose day most vendors end at [`CURRENCIES`].
    Currency,
    /// Yahoo's price of a currency, which is mostly taken at the start of its date.
    Snapshot,
    /// Some other future, currency or coin. It keeps no stock exchange's hours.
    Unknown,
}

pub const COINS: &str = "24:00 UTC";
pub const CURRENCIES: &str = "17:00 America/New_York";

/// The ways of naming a market, in the order of their fields in `markets.txt`.
#[derive(Clone, Copy)]
enum Spelling {
    Index,
    BloombergIndex,
    Suffix,
    BloombergEquity,
}

static MARKETS: LazyLock<[HashMap<&str, &str>; 4]> = LazyLock::new(|| {
    let mut spellings: [HashMap<_, _>; 4] = Default::default();
    for line in include_str!("markets.txt").lines().filter(|line| !line.starts_with('#')) {
        let (market, fields) = line.split_once(';').unwrap_or_default();
        for (markets, words) in spellings.iter_mut().zip(fields.split(';')) {
            markets.extend(words.split_whitespace().map(|word| (word, market)));
        }
    }
    spellings
});

const STOOQ_SUFFIXES: [&str; 6] = ["us", "uk", "jp", "hk", "de", "hu"];
const COIN_CODES: [&str; 32] = [
    "BTC", "XBT", "ETH", "XRP", "BNB", "SOL", "ADA", "DOGE", "TRX", "LTC", "BCH", "DOT", "LINK",
    "AVAX", "XLM", "XMR", "ETC", "SHIB", "MATIC", "ATOM", "UNI", "NEAR", "ALGO", "EOS", "XTZ",
    "ZEC", "DASH", "FIL", "AAVE", "TON", "USDT", "USDC",
];
const COIN_QUOTES: [&str; 9] = ["USD", "EUR", "GBP", "JPY", "KRW", "CAD", "AUD", "BTC", "ETH"];
const STABLE_COINS: [&str; 3] = ["USDT", "USDC", "BUSD"];
const MONEY: [&str; 27] = [
    "USD", "EUR", "JPY", "GBP", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "PLN", "CZK",
    "HUF", "TRY", "RUB", "ZAR", "MXN", "BRL", "CNY", "CNH", "HKD", "SGD", "INR", "KRW", "XAU",
    "XAG",
];
/// For each settlement, its futures as Yahoo spells them before "=F", and as Bloomberg does before "1".
const SETTLEMENTS: [(&str, [&str; 2]); 9] = [
    ("13:00 America/New_York", ["HG PA", "HG PA"]),
    ("13:05 America/New_York", ["PL", "PL"]),
    ("13:25 America/New_York", ["SI SIL", "SI"]),
    ("13:30 America/New_York", ["GC MGC", "GC"]),
    ("14:00 America/New_York", ["LE HE GF", "LC LH FC"]),
    ("14:15 America/New_York", ["ZC ZS ZW ZM ZL ZO ZR KE", "C S W SM BO O RR KW"]),
    ("14:30 America/New_York", ["CL MCL BZ NG HO RB", "CL CO NG HO XB"]),
    ("15:00 America/New_York", ["ZT ZF ZN TN ZB UB 6E 6J 6B 6A 6C 6S", "TU FV TY US WN"]),
    // They have settled at 16:00 since October 2020, and the later time fakes no lead over stocks.
    ("16:15 America/New_York", ["ES MES NQ MNQ YM MYM RTY M2K", "ES NQ DM RTY"]),
];

impl Shown {
    /// What a series' `name` shows, if anything.
    pub fn by(name: &str) -> Option<Self> {
        let name = as_typed(name);
        let upper = name.to_ascii_uppercase();
        let exchange = exchange(&without_stooq_ending(&name)).map(Self::Exchange);
        exchange.or_else(|| is_coin(&upper).then_some(Self::Coin)).or_else(|| contract(&upper))
    }

    /// The close, where there is one.
    pub fn close(self) -> Option<&'static str> {
        match self {
            Self::Exchange(close) | Self::Settlement(close) => Some(close),
            Self::Coin => Some(COINS),
            Self::Currency => Some(CURRENCIES),
            Self::Snapshot | Self::Unknown => None,
        }
    }
}

/// Downloads gain "(1)" from a browser, and "%5E" for "^" or "%3D" for "=" from an address.
fn as_typed(name: &str) -> String {
    let name = name.trim();
    let copy = name.strip_suffix(')').and_then(|name| name.rsplit_once('('));
    let name = copy.filter(|(_, number)| is_number(number)).map_or(name, |(name, _)| name);
    percent_decode_str(name.trim_end()).decode_utf8_lossy().into_owned()
}

/// Stooq saves `^spx` as `^spx_d`, and `aapl.us` as `aapl_us_d`.
fn without_stooq_ending(name: &str) -> String {
    let stem = without_any(name, &["_d", "_w", "_m"]).unwrap_or_default();
    match stem.rsplit_once('_') {
        _ if stem.starts_with('^') => stem.into(),
        Some((root, suffix)) if STOOQ_SUFFIXES.contains(&suffix) => format!("{root}.{suffix}"),
        _ => name.into(),
    }
}

fn exchange(name: &str) -> Option<&'static str> {
    let market = |spelling: Spelling, word: &str| MARKETS[spelling as usize].get(word).copied();
    let upper = name.to_ascii_uppercase();
    match upper.split_whitespace().collect::<Vec<_>>()[..] {
        [index, "INDEX"] => return market(Spelling::BloombergIndex, index),
        [_, code, "EQUITY"] => return market(Spelling::BloombergEquity, code),
        _ => {}
    }
    if let Some(index) = upper.strip_prefix(['.', '^']).filter(|index| !index.contains('.')) {
        return market(Spelling::Index, index);
    }
    let (root, suffix) = name.strip_prefix('^').unwrap_or(name).split_once('.')?;
    let is_root = root.len() <= 15
        && root.starts_with(|c: char| c.is_ascii_alphanumeric())
        && root.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '&'));
    // Stooq's spelling of a coin is Yahoo's of a Canadian stock.
    let is_ambiguous = suffix == "V" && COIN_CODES.contains(&root);
    // In small letters, "price.to" is as likely a column as a ticker. Tokyo's are numbered.
    let is_numbered = root.len() >= 4 && root.starts_with(|c: char| c.is_ascii_digit());
    let is_spelt =
        is_numbered || (name == upper && suffix != "T") || STOOQ_SUFFIXES.contains(&suffix);
    market(Spelling::Suffix, &suffix.to_ascii_uppercase())
        .filter(|_| is_root && is_spelt && !is_ambiguous)
}

fn is_coin(name: &str) -> bool {
    let base = |quotes| without_any(name, quotes).map(|base| without_one(base, "-/_"));
    base(&COIN_QUOTES).is_some_and(|base| COIN_CODES.contains(&base))
        || base(&STABLE_COINS).is_some_and(|base| is_word(base, 2..=12) && !base.contains('_'))
}

/// What the `name` of a future or a currency shows.
fn contract(name: &str) -> Option<Shown> {
    let yahoo = name.strip_suffix("=F").filter(|root| is_word(root, 1..=usize::MAX));
    let bloomberg = without_any(name, &[" COMDTY", " INDEX"])
        .and_then(|rest| rest.trim_end().strip_suffix(|c: char| c.is_ascii_digit()))
        .map(|root| without_one(root, " "))
        .filter(|root| is_letters(root, 1..=usize::MAX));
    if let Some((vendor, root)) = yahoo.map(|root| (0, root)).or(bloomberg.map(|root| (1, root))) {
        let mut all = SETTLEMENTS.iter();
        let found = all.find(|(_, roots)| roots[vendor].split(' ').any(|own| own == root));
        return Some(found.map_or(Shown::Unknown, |(time, _)| Shown::Settlement(time)));
    }
    // The Federal Reserve's noon rates, as FRED spells them.
    let is_noon_rate = name.strip_prefix("DEX").is_some_and(|pair| {
        is_letters(pair, 4..=4) && (pair.starts_with("US") || pair.ends_with("US"))
    });
    match () {
        () if name.ends_with("=X") => Some(Shown::Snapshot),
        () if name.ends_with(" CURNCY") => Some(Shown::Currency),
        () if is_noon_rate => Some(Shown::Settlement("12:00 America/New_York")),
        () => is_other_contract(name).then_some(Shown::Unknown),
    }
}

fn is_other_contract(name: &str) -> bool {
    let is_root = |root: &str| is_word(root, 1..=4);
    let stem = without_any(name, &["_D", "_W", "_M"]).unwrap_or(name);
    let is_currency_pair =
        without_any(stem, &MONEY).is_some_and(|base| MONEY.contains(&without_one(base, "-/_.")));
    let is_stooq_coin =
        without_any(stem, &[".V", "_V"]).is_some_and(|coin| COIN_CODES.contains(&coin));
    // Such as CL.F, EUR=, CL1! and CLc1.
    let is_continuous = without_any(stem, &[".F", "_F"])
        .or(name.strip_suffix('='))
        .is_some_and(is_root)
        || name.strip_suffix('!').and_then(|name| without_digits(name, 1)).is_some_and(is_root)
        || (name.strip_suffix(|c| matches!(c, '1'..='9')).and_then(|name| name.strip_suffix('C')))
            .is_some_and(|root| is_letters(root, 1..=3));
    // Such as ESZ24 and CLF25.NYM: a month's letter, and a year.
    let dated = name.split_once('.').map_or(name, |(contract, _)| contract);
    let is_dated = without_digits(dated, 2)
        .and_then(|name| name.strip_suffix(|c| "FGHJKMNQUVXZ".contains(c)))
        .is_some_and(is_root);
    is_currency_pair || is_stooq_coin || is_continuous || is_dated || name.ends_with(" COMDTY")
}

fn without_any<'a>(text: &'a str, endings: &[&str]) -> Option<&'a str> {
    endings.iter().find_map(|ending| text.strip_suffix(ending))
}

/// `text` without its last character, if that is one of the `separators`.
fn without_one<'a>(text: &'a str, separators: &str) -> &'a str {
    text.strip_suffix(|c| separators.contains(c)).unwrap_or(text)
}

fn without_digits(text: &str, count: usize) -> Option<&str> {
    let (rest, digits) = text.split_at_checked(text.len().checked_sub(count)?)?;
    is_number(digits).then_some(rest)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit())
}

fn is_letters(text: &str, lengths: RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|c| c.is_ascii_alphabetic())
}

fn is_word(text: &str, lengths: RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::Close;

    #[test]
    fn every_market_has_a_close_and_no_spelling_has_two_markets() {
        let lines = include_str!("markets.txt").lines().filter(|line| !line.starts_with('#'));
        let words = lines.flat_map(|line| line.split([';', ' ']).skip(1)).filter(|w| !w.is_empty());
        assert_eq!(words.count(), MARKETS.iter().map(HashMap::len).sum::<usize>());
        for market in MARKETS.iter().flat_map(HashMap::values) {
            assert_eq!(market.parse::<Close>().unwrap().spelling(), *market);
        }
    }
}
