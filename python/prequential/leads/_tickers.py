"""The market that a ticker's spelling shows. A name that could mean two things shows none."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from urllib.parse import unquote

# Per market: indices as Yahoo, Stooq and Reuters spell them after "^" or "."; indices as Bloomberg
# spells them before "Index"; Yahoo's and Reuters' suffixes; and Bloomberg's exchange codes.
_MARKETS = {
    "XNYS": (
        "GSPC SPX DJI DJT DJU DJA DJC IXIC NDX NDQ NYA XAX RUT RUI RUA OEX MID SP400 SP600 SOX "
        "W5000 SP500TR",
        "SPX INDU TRAN UTIL CCMP NDX NYA RTY RIY RAY OEX MID SML SOX SPXT",
        "US O OQ N",
        "US UN UW UQ UR UA UP",
    ),
    "XCBF": ("VIX VXN VVIX", "VIX VXN VVIX", "", ""),
    "XTSE": ("GSPTSE TSX", "SPTSX SPTSX60", "TO V CN NE", "CN CT"),
    "XMEX": ("MXX IPC", "MEXBOL", "MX", "MM"),
    "BVMF": ("BVSP BVP", "IBOV", "SA", "BZ"),
    "XBUE": ("MERV MRV", "MERVAL", "BA", "AR"),
    "XSGO": ("IPSA", "IPSA", "SN", "CI"),
    "XLON": ("FTSE UKX FTMC FTM FTAS FTLC", "UKX MCX ASX", "L IL UK", "LN"),
    "XETR": (
        "GDAXI DAX MDAXI MDAX SDAXI SDXP TECDAX TDXP STOXX50E STOXX",
        "DAX MDAX SDAX SX5E SXXP",
        "DE",
        "GY",
    ),
    "XPAR": ("FCHI CAC N100 SBF120", "CAC SBF120", "PA", "FP"),
    "XAMS": ("AEX", "AEX", "AS", "NA"),
    "XBRU": ("BFX BEL20", "BEL20", "BR", "BB"),
    "XLIS": ("PSI20", "PSI20", "LS", "PL"),
    "XMAD": ("IBEX", "IBEX", "MC", "SM SQ"),
    "XMIL": ("FTMIB FMIB", "FTSEMIB", "MI", "IM"),
    "XSWX": ("SSMI SMI", "SMI", "SW", "SW SE"),
    "XWBO": ("ATX", "ATX", "VI", "AV"),
    "XDUB": ("ISEQ", "ISEQ", "IR", "ID"),
    "XSTO": ("OMX OMXS OMXS30 OMXSPI", "OMX", "ST", "SS"),
    "XCSE": ("OMXC20 OMXC25", "KFX OMXC25", "CO", "DC"),
    "XHEL": ("OMXH25 OMXHPI HEX", "HEX HEX25", "HE", "FH"),
    "XOSL": ("OSEAX OSEBX OBX", "OBX OSEBX", "OL", "NO"),
    "XICE": ("OMXIPI ICEX", "", "IC", ""),
    "XWAR": ("WIG20", "WIG WIG20", "WA", "PW"),
    "XPRA": ("PX", "PX", "PR", "CP"),
    "XBUD": ("BUX", "BUX", "BD HU", "HB"),
    "ASEX": ("ATH ATG", "ASE", "AT", "GA"),
    "XIST": ("XU100", "XU100", "IS", "TI"),
    "XMOS": ("IMOEX MOEX", "IMOEX", "ME", "RM"),
    "XTAE": ("TA125 TA35", "TA-35 TA-125", "TA", "IT"),
    "XSAU": ("TASI", "SASEIDX", "SR", "AB"),
    "XJSE": ("J203 JTOPI", "JALSH TOP40", "JO", "SJ"),
    "XBOM": ("BSESN SNX NSEI NSEBANK", "SENSEX NIFTY", "BO NS", "IN IB IS"),
    "XKAR": ("KSE", "KSE100", "KA", "PA"),
    "XBKK": ("SET SETI", "SET", "BK", "TB"),
    "XKLS": ("KLSE KLCI", "FBMKLCI KLCI", "KL", "MK"),
    "XSES": ("STI", "STI FSSTI", "SI", "SP"),
    "XIDX": ("JKSE JCI", "JCI", "JK", "IJ"),
    "XPHS": ("PSEI", "PCOMP", "PS", "PM"),
    "XHKG": ("HSI HSCE HSCC", "HSI HSCEI HSTECH", "HK", "HK"),
    "XSHG": ("SSEC SHC SZSC CSI300", "SHCOMP SZCOMP SHSZ300", "SS SZ SH", "CH CG CS"),
    "XTAI": ("TWII TWSE", "TWSE", "TW TWO", "TT"),
    "XKRX": ("KS11 KS200 KQ11 KOSPI", "KOSPI KOSPI2 KOSDAQ", "KS KQ", "KS"),
    "XTKS": ("N225 NKX TOPX TPX", "NKY TPX", "T JP", "JP JT"),
    "XASX": ("AXJO AORD AOR", "AS51 AS30", "AX", "AU AT"),
    "XNZE": ("NZ50", "NZSE50FG", "NZ", "NZ"),
}
_INDEX, _BLOOMBERG_INDEX, _SUFFIX, _BLOOMBERG_EQUITY = range(4)
_STOOQ_SUFFIXES = ("us", "uk", "jp", "hk", "de", "hu")
_COINS = (
    "BTC|XBT|ETH|XRP|BNB|SOL|ADA|DOGE|TRX|LTC|BCH|DOT|LINK|AVAX|XLM|XMR|ETC|SHIB|MATIC|ATOM|UNI"
    "|NEAR|ALGO|EOS|XTZ|ZEC|DASH|FIL|AAVE|TON|USDT|USDC"
)
# What `close_of` gives for a coin, and `settlement_of` for a currency. Vendors differ on both.
COINS, CURRENCIES = "24:00 UTC", "17:00 America/New_York"
# Yahoo's daily price of a currency is mostly taken at the start of its date.
SNAPSHOT = "snapshot"
UNKNOWN = "unknown"
# Per time in New York: futures as Yahoo spells them before "=F", and as Bloomberg does before "1".
_SETTLEMENTS = {
    "13:00": ("HG PA", "HG PA"),
    "13:05": ("PL", "PL"),
    "13:25": ("SI SIL", "SI"),
    "13:30": ("GC MGC", "GC"),
    "14:00": ("LE HE GF", "LC LH FC"),
    "14:15": ("ZC ZS ZW ZM ZL ZO ZR KE", "C S W SM BO O RR KW"),
    "14:30": ("CL MCL BZ NG HO RB", "CL CO NG HO XB"),
    "15:00": ("ZT ZF ZN TN ZB UB 6E 6J 6B 6A 6C 6S", "TU FV TY US WN"),
    # They have settled at 16:00 since October 2020, and the later time fakes no lead over stocks.
    "16:15": ("ES MES NQ MNQ YM MYM RTY M2K", "ES NQ DM RTY"),
}
_MONEY = (
    "(USD|EUR|JPY|GBP|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|TRY|RUB|ZAR|MXN|BRL|CNY|CNH|HKD|SGD"
    "|INR|KRW|XAU|XAG)"
)
_OTHER_CONTRACTS = re.compile(
    rf"{_MONEY}[-/_.]?{_MONEY}(_[DWM])?|\w{{1,4}}(=F?|[._]F(_[DWM])?|\d!|[FGHJKMNQUVXZ]\d\d(\.\w+)?)"
    r"|[A-Z]{1,3}C[1-9]|.* COMDTY"
)
_CRYPTO = (
    rf"({_COINS})[-/_]?(USD|EUR|GBP|JPY|KRW|CAD|AUD|BTC|ETH)|[A-Z0-9]{{2,12}}[-/_]?(USDT|USDC|BUSD)"
)


@cache
def _markets() -> dict[tuple[int, str], str]:
    return {
        (spelling, word): market
        for market, lists in _MARKETS.items()
        for spelling, words in enumerate(lists)
        for word in words.split()
    }


@lru_cache(maxsize=1 << 15)
def close_of(name: str) -> str | None:
    """The exchange code, or the time and zone, at which the named series closes."""
    # Downloads gain "_d" from Stooq.
    name = re.sub(r"^(\^\w+)_[dwm]$", r"\1", _as_typed(name))
    name = re.sub(rf"^([a-z0-9-]+)_({'|'.join(_STOOQ_SUFFIXES)})_[dwm]$", r"\1.\2", name)
    upper, markets = name.upper(), _markets()
    if found := re.fullmatch(r"[.^](\w+)", upper):
        return markets.get((_INDEX, found[1]))
    if found := re.fullmatch(r"(\S+) +INDEX", upper):
        return markets.get((_BLOOMBERG_INDEX, found[1]))
    if found := re.fullmatch(r"\S+ +([A-Z]{2}) +EQUITY", upper):
        return markets.get((_BLOOMBERG_EQUITY, found[1]))
    if found := re.fullmatch(r"\^?([A-Za-z0-9][-&A-Za-z0-9]{0,14})\.([A-Za-z]{1,3})", name):
        root, suffix = found.groups()
        if suffix == "V" and re.fullmatch(_COINS, root):
            return None  # Stooq's spelling of a coin, and Yahoo's of a Canadian stock.
        numbered = root[0].isdigit() and len(root) >= 4
        # In small letters, "price.to" is as likely a column as a ticker. Tokyo's are numbered.
        spelt = numbered or (name == upper and suffix != "T") or suffix in _STOOQ_SUFFIXES
        return markets.get((_SUFFIX, suffix.upper())) if spelt else None
    return COINS if re.fullmatch(_CRYPTO, upper) else None


@lru_cache(maxsize=1 << 15)
def settlement_of(name: str) -> str | None:
    """When a future or a currency is priced: a time and zone, `SNAPSHOT` or `UNKNOWN`."""
    upper = _as_typed(name).upper()
    spellings = r"(\w+)=F", r"([A-Z]+) ?\d +(?:COMDTY|INDEX)"
    for place, spelling in enumerate(spellings):
        if found := re.fullmatch(spelling, upper):
            times = (at for at, roots in _SETTLEMENTS.items() if found[1] in roots[place].split())
            return next((f"{time} America/New_York" for time in times), UNKNOWN)
    if upper.endswith("=X"):
        return SNAPSHOT
    if upper.endswith(" CURNCY"):
        return CURRENCIES
    if re.fullmatch("DEX(US[A-Z]{2}|[A-Z]{2}US)", upper):
        return "12:00 America/New_York"  # The Federal Reserve's noon rates, as FRED spells them.
    is_stooq_coin = re.fullmatch(rf"({_COINS})[._]V(_[DWM])?", upper)
    return UNKNOWN if is_stooq_coin or _OTHER_CONTRACTS.fullmatch(upper) else None


def _as_typed(name: str) -> str:
    """Downloads gain "(1)" from a browser, and "%5E" for "^" or "%3D" for "=" from an address."""
    return unquote(re.sub(r" ?\(\d+\)$", "", name.strip()))
