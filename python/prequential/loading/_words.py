"""What column names mean, in the languages that price files come in."""

# ruff: noqa: RUF001

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache

# Roles that can stand for the series, best first.
PRICES = ("adjusted", "close", "last", "settle", "price", "mid")
VALUES = (*PRICES, "bid", "ask", "return", "value")
FIELDS = (*VALUES, "open", "high", "low", "volume", "other")
TIMES = frozenset({"date", "time"})
# Like a venue, a column of one of these names may tell apart series of one ticker.
VARIETIES = frozenset(
    """currency ccy quote quotecurrency quoteasset contract expiry expiration expirydate maturity
    tenor iid symsuffix strike strikeprice optiontype putcall cpflag""".split()  # noqa: SIM905
)

# Within a role, earlier words are preferred.
_VOCABULARY = {
    "adjusted": """adjclose adjustedclose closeadj closeadjusted adjusted adjprice adjustedprice
        adjcloseprice adjustedcloseprice adjustedclosingprice adjustmentclose adjnav
        schlusskursbereinigt cierreajustado clôtureajustée fechamentoajustado 調整後終値 終値調整値
        调整后收盘价 复权收盘价 수정종가 giadieuchinh giáđiềuchỉnh скорректированнаяцена""",
    "close": """close closeprice closingprice closing closelast closevalue closingvalue pxlast
        lastprice priceclose officialclose dlyclose clspric schluss schlusskurs schlußkurs clôture
        coursdeclôture fermeture cierre preciodecierre fechamento fecho chiusura slot slotkoers
        slutkurs sluttkurs stängningskurs lukkekurs päätöskurssi zamknięcie kurszamknięcia kapanış
        закрытие ценазакрытия 收盘 收盘价 收盤 收盤價 終値 종가 clsprc preult preultimo giadongcua
        giáđóngcửa đóngcửa penutupan ราคาปิด κλείσιμο záróár závěr إغلاق الإغلاق שערנעילה""",
    "last": """last lasttrade lasttradedprice ltp trdprc zuletzt letzter dernier último ultimo
        laatste senaste siste ostatnio şimdi son terakhir 最新价 현재가""",
    "settle": "settle settlement settleprice settlementprice pxsettle 结算价",
    "price": """price prc dlyprc prccd prccm px prices tradeprice priceusd nav netassetvalue
        navpershare unitprice shareprice kurs preis cours prix precio preço cotação prezzo koers
        prijs cena fiyat цена курс 价格 成交价 单位净值 価格 基準価額""",
    "mid": "mid midprice midpoint pxmid midclose",
    "bid": """bid bidprice bidsprice bestbid bestbidprice bidpx pxbid bidclose closebid geld
        geldkurs""",
    "ask": """ask askprice asksprice bestask bestaskprice askpx pxask askclose closeask offer ofr
        bestofr bestoffer offerprice brief briefkurs""",
    "return": """ret return returns dlyret mthret dailyreturn monthlyreturn totalreturn retx
        simplereturn logreturn logret rendite rendement retorno 收益率""",
    "value": """value values val obsvalue rate level indexlevel indexvalue yield wert valeur valor
        valore""",
    "open": """open openprice openingprice opening pxopen first eröffn eröffnung eröffnungskurs
        erster ouv ouverture apertura abertura otwarcie açılış откр открытие 开盘 开盘价 開盤價 始値
        시가""",
    "high": """high highprice pxhigh dayhigh max hoch höchst tageshoch haut plushaut máximo máxima
        massimo hoog najwyższy yüksek макс 最高 最高价 最高價 高値 고가""",
    "low": """low lowprice pxlow daylow min tief tiefst tagestief bas plusbas mínimo mínima minimo
        laag najniższy düşük мин 最低 最低价 最低價 安値 저가""",
    "volume": """volume volumen volumes volumi wolumen pxvolume adjvolume tickvol tickvolume
        quotevolume turnover umsatz stücke hacim объём объем 成交量 成交额 出来高 거래량""",
    "other": """vol size qty quantity amount count trades tradecount transactions vwap spread
        openint openinterest dividend dividends dividendamount stocksplits splits splitratio
        splitcoefficient capitalgains change chg pctchange changepercent var variation prevclose
        previousclose preclose adjopen adjhigh adjlow marketcap shrout sharesoutstanding bidsize
        asksize bidvolume askvolume bidqty askqty lastsize quoteqty tradeid side type direction
        condition conditions cond flag flags status currency per interval ignore isbuyermaker
        remarks notes comment closetime expiry expiration expirydate maturity updated lastupdated
        weekday 涨跌幅 изменение""",
    "date": """date dates tradedate tradingdate tradingday pricedate pricingdate observationdate
        datadate caldt dlycaldt mthcaldt traddt asofdate navdate valuedate timeperiod period dt
        dtyyyymmdd yyyymmdd yyyymm yearmonth datum fecha data dato tarih päivä tanggal дата 日期
        交易日期 日付 年月日 날짜 일자""",
    "time": """time timestamp datetime ts unix unixtime unixtimestamp epoch opentime starttime
        timeopen tradetime transacttime transactiontime snappedat tsevent timems timestampms gmttime
        localtime utctime timeutc timestamputc datetimeutc dateutc zeit uhrzeit zeitstempel heure
        hora ora tijd czas время 时间 時間 時刻 시간""",
    "year": "year yr jahr année año ano anno 年",
    "month": "month monat mois mes mês mese 月",
    "day": "day tag jour día giorno 日",
    "step": "unnamed index indexlevel level step row",
    "ticker": """permno lpermno ticker symbol tic sym symroot ric stkcd tickersymbol tckrsymb tscode
        instrument security securityid secid instrumentid symbols tickers isin cusip sedol gvkey wkn
        pair símbolo symbole тикер 代码 股票代码 证券代码 銘柄コード コード 종목코드""",
    "venue": """venue exchange market series source feed stream exch ex exchangeid exchangecode
        exchangename venueid mic marketcenter publisherid platform broker provider börse börsenplatz
        handelsplatz bourse bolsa borsa 交易所 取引所""",
    "name": """code stock asset name seriesid id uniqueid company coin fund contract titel aktie nom
        nombre 名称 銘柄""",
}

_BRACKETED = re.compile(r"\(.*?\)|\[.*?\]")
_CURRENCY = re.compile(r"[ _](in[ _])?(usd|eur|gbp|gbx|jpy|chf|cad|aud|cny|hkd|inr)$", re.I)
_JOINTS = re.compile(r"[\s._:|/,'()-]+")


def letters(text: str) -> str:
    """The letters of `text`, without case or accents."""
    folded = unicodedata.normalize("NFKD", text).casefold().replace("\u0131", "i")
    return "".join(filter(str.isalpha, folded))


@cache
def _meanings() -> dict[str, tuple[str, int]]:
    meanings: dict[str, tuple[str, int]] = {}
    for role, words in _VOCABULARY.items():
        for rank, word in enumerate(words.split()):
            meanings.setdefault(word if word.isascii() else letters(word), (role, rank))
    return meanings


@lru_cache(maxsize=1 << 14)
def meaning(name: str) -> tuple[str, int]:
    """The role of a column name and its rank within the role, or ("", 0)."""
    known = _meanings()
    if found := known.get(letters(name)):
        return found
    bare = _CURRENCY.sub("", _BRACKETED.sub("", unicodedata.normalize("NFKC", name)).strip())
    return known.get(letters(bare), ("", 0))


def role(name: str) -> str:
    return meaning(name)[0]


def preference(name: str) -> tuple[int, int]:
    """Sorts the names of values, best first."""
    found, rank = meaning(name)
    return VALUES.index(found), rank


def split_field(name: str) -> tuple[str, str] | None:
    """The instrument and field of a name such as "AAPL.Close" or "('Adj Close', 'AAPL')"."""
    best = None
    for joint in () if name.isalnum() else _JOINTS.finditer(name[:100]):
        left, right = name[: joint.start()].strip("('"), name[joint.end() :].strip("')")
        for instrument, field in ((left, right), (right, left)):
            # Digits belong to the instrument: "7203.T Close" must not lose them to the field.
            is_field = role(field) in FIELDS and not any(map(str.isdigit, field))
            if instrument and is_field and (best is None or len(field) > len(best[1])):
                best = instrument, field
    return best


def spell_out(names: list[str]) -> list[str]:
    """`names`, with the single letters of an API's bars or trades as the words they stand for."""
    own = set(names)
    if own >= set("ohlc"):
        words = {"o": "open", "h": "high", "l": "low", "c": "close", "t": "time", "T": "name"}
    elif "p" in own and own & set("tT") and own & set("qsv") and not own >= set("abc"):
        words = {"p": "price", "T" if "T" in own else "t": "time", "S": "name"}
    else:
        return names
    return [words.get(name, name) for name in names]
