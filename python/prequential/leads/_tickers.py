"""The market that a ticker's spelling shows. A name that could mean two things shows none."""

from __future__ import annotations

import re
from functools import cache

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


def close_of(name: str) -> str | None:
    """The exchange code, or the time and zone, at which the named series closes."""
    # Downloads gain "(1)" from a browser, "%5E" for "^" from an address, and "_d" from Stooq.
    name = re.sub(r"(?i)^%5E", "^", re.sub(r" ?\(\d+\)$", "", name.strip()))
    name = re.sub(r"^(\^\w+)_[dwm]$", r"\1", name)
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
        numbered = root[0].isdigit() and len(root) >= 4
        # In small letters, "price.to" is as likely a column as a ticker. Tokyo's are numbered.
        spelt = numbered or (name == upper and suffix != "T") or suffix in _STOOQ_SUFFIXES
        return markets.get((_SUFFIX, suffix.upper())) if spelt else None
    return "24:00 UTC" if re.fullmatch(_CRYPTO, upper) else None
